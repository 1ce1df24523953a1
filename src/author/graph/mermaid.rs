//! A picture as a Mermaid flowchart. It has no tooltips, which Mermaid gives only to links and scripts.

use super::label::{Label, Style};
use super::picture::{Node, Picture, Shape, Stroke};
use crate::report::printable;

/// The lines are already broken, so Mermaid should not break them again.
const SETTINGS: &str = "---\nconfig:\n  flowchart:\n    wrappingWidth: 600\n---";
const ZERO_WIDTH_SPACE: &str = "#8203;";

pub(super) fn write(picture: &Picture) -> String {
    let heading = Label::of(&[(Style::Title, &picture.title), (Style::Subtitle, &picture.subtitle)]);
    let legend: Vec<_> = picture.legend_in_words().iter().map(|line| escaped(line)).collect();
    let mut lines = vec![
        format!("about[\"{}<br/><br/>{}\"]", text(&heading), legend.join("<br/>")),
        "style about fill:#ffffff,stroke:#d0d5dc,color:#111827".to_owned(),
    ];
    for (index, one) in picture.nodes.iter().enumerate() {
        lines.extend(node(&format!("n{index}"), one));
    }
    for arrow in &picture.arrows {
        let line = if arrow.stroke.is_detour() { "-.->" } else { "-->" };
        let caption =
            if arrow.label.lines.is_empty() { String::new() } else { format!("|\"{}\"|", text(&arrow.label)) };
        lines.push(format!("n{} {line}{caption} n{}", arrow.from, arrow.to));
    }
    if !picture.alongside.is_empty() {
        lines.push("subgraph alongside[\"Alongside the run\"]".to_owned());
        for (index, one) in picture.alongside.iter().enumerate() {
            lines.extend(node(&format!("r{index}"), one).map(|line| format!("  {line}")));
        }
        lines.push("end".to_owned());
    }
    lines.extend(picture.strokes().map(|stroke| link_style(picture, stroke)));
    format!("{SETTINGS}\nflowchart TD\n  {}\n", lines.join("\n  "))
}

fn node(id: &str, node: &Node) -> [String; 2] {
    let (open, close) = match node.shape {
        Shape::Terminal | Shape::Anywhere => ("([", "])"),
        Shape::Work { gate: true, .. } => ("{{", "}}"),
        Shape::Work { inner: true, .. } => ("[[", "]]"),
        Shape::Work { .. } => ("[", "]"),
        Shape::Outside => ("[/", "/]"),
    };
    let (fill, outline, width) = node.shape.paint();
    let dashes = if node.shape.is_dashed() { ",stroke-dasharray:6 4" } else { "" };
    [
        format!("{id}{open}\"{}\"{close}", text(&node.label)),
        format!("style {id} fill:{fill},stroke:{outline},stroke-width:{width}px,color:#111827{dashes}"),
    ]
}

fn link_style(picture: &Picture, stroke: Stroke) -> String {
    let arrows = picture.arrows.iter().enumerate().filter(|(_, arrow)| arrow.stroke == stroke);
    let numbers: Vec<_> = arrows.map(|(number, _)| number.to_string()).collect();
    // The colours are for a light page, and Mermaid's own suit a dark one too.
    let colour = if stroke > Stroke::Handoff { format!("stroke:{},", stroke.colour()) } else { String::new() };
    format!(
        "linkStyle {} {colour}stroke-width:{}px,stroke-dasharray:{}",
        numbers.join(","),
        stroke.width(),
        stroke.dashes()
    )
}

fn text(label: &Label) -> String {
    let line = |(style, line): &(Style, String)| {
        if style.is_bold() { format!("<b>{}</b>", escaped(line)) } else { escaped(line) }
    };
    label.lines.iter().map(line).collect::<Vec<_>>().join("<br/>")
}

/// Inside quotes Mermaid still reads HTML, Markdown, comments, directives, icons and formulas, so nearly every mark is
/// written as a numeric entity.
fn escaped(line: &str) -> String {
    let mut safe = String::with_capacity(line.len());
    let mut previous = ' ';
    for character in printable(line).chars() {
        // These pairs act even as entities: a line break, a formula, an icon and two placeholders.
        if matches!((previous, character), ('\\', 'n') | ('$', '$') | (':', 'f') | ('ﬂ', '°') | ('¶', 'ß')) {
            safe += ZERO_WIDTH_SPACE;
        }
        previous = character;
        let is_plain = match character {
            // `direction TB` is a statement wherever it stands in a line.
            ' ' => !safe.ends_with("direction"),
            '-' => !safe.is_empty(),
            ',' | '/' | '\'' | '?' | '·' | '…' => true,
            _ => character.is_alphanumeric(),
        };
        if is_plain { safe.push(character) } else { safe += &format!("#{};", u32::from(character)) }
    }
    safe
}
