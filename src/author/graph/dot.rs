//! A picture in Graphviz's language.

use super::label::Label;
use super::picture::{Arrow, Node, Picture, Shape, Stroke};
use crate::report::printable;

/// Graphviz reads no single string of more than 16 KB, but joins strings with `+`.
const LONGEST_STRING: usize = 8000;

pub(super) fn write(picture: &Picture) -> String {
    let mut lines = vec![
        format!("graph [label={}, labelloc=t, fontname=Helvetica];", quoted([&*picture.title, &picture.subtitle])),
        "node [fontname=Helvetica, fontsize=11];".to_owned(),
        "edge [fontname=Helvetica, fontsize=10];".to_owned(),
    ];
    lines.extend(picture.nodes.iter().enumerate().map(|(index, one)| format!("n{index} {}", node(one))));
    lines.extend(picture.arrows.iter().map(arrow));
    if !picture.alongside.is_empty() {
        lines.push("subgraph cluster_alongside {".to_owned());
        lines.push("  graph [label=\"Alongside the run\", style=dotted];".to_owned());
        lines.extend(picture.alongside.iter().enumerate().map(|(index, one)| format!("  r{index} {}", node(one))));
        lines.push("}".to_owned());
    }
    let legend = picture.legend_in_words();
    lines.push(format!("legend [shape=note, fontsize=9, label={}];", quoted(legend.iter().map(String::as_str))));
    format!("digraph process {{\n  {}\n}}\n", lines.join("\n  "))
}

fn node(node: &Node) -> String {
    let (fill, outline, width) = node.shape.paint();
    let (shape, corners) = match node.shape {
        Shape::Terminal | Shape::Anywhere => ("box", ",rounded"),
        Shape::Work { gate: true, .. } => ("octagon", ""),
        Shape::Work { .. } => ("box", ""),
        Shape::Outside => ("parallelogram", ""),
    };
    let dashes = if node.shape.is_dashed() { ",dashed" } else { "" };
    let inner = if node.shape.is_inner() { ", peripheries=2" } else { "" };
    format!(
        "[{}, shape={shape}, style=\"filled{corners}{dashes}\", fillcolor=\"{fill}\", color=\"{outline}\", penwidth={width}{inner}];",
        words(&node.label, &node.tooltip)
    )
}

fn arrow(arrow: &Arrow) -> String {
    let look = match arrow.stroke {
        Stroke::Wait => "arrowhead=empty, weight=4",
        Stroke::Handoff => "weight=4",
        Stroke::Exception => "arrowhead=diamond",
        Stroke::Return => "style=dotted",
        Stroke::Deviation => "style=dashed",
    };
    let (colour, width) = (arrow.stroke.colour(), arrow.stroke.width());
    format!(
        "n{} -> n{} [{}, color=\"{colour}\", fontcolor=\"{colour}\", penwidth={width}, {look}];",
        arrow.from,
        arrow.to,
        words(&arrow.label, &arrow.tooltip)
    )
}

fn words(label: &Label, tooltip: &str) -> String {
    // Graphviz reads the backslashes of a tooltip twice.
    format!("label={}, tooltip={}", quoted(label.texts()), quoted(tooltip.replace('\\', "\\\\").lines()))
}

fn quoted<'a>(lines: impl IntoIterator<Item = &'a str>) -> String {
    let (mut text, mut opened_at) = (String::from('"'), 0);
    for (number, line) in lines.into_iter().enumerate() {
        if number > 0 {
            text += "\\n";
        }
        for character in printable(line).chars() {
            if text.len() - opened_at > LONGEST_STRING {
                text += "\" + \"";
                opened_at = text.len();
            }
            match character {
                '"' | '\\' => text.extend(['\\', character]),
                '&' => text += "&amp;",
                _ => text.push(character),
            }
        }
    }
    text + "\""
}
