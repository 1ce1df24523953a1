//! A picture as SVG: the heading, the legend, the graph, and then the run-scoped lines.

use std::fmt::{self, Write as _};

use super::label::{Label, Style};
use super::layout::{self, Edge, Point, Route, Size};
use super::picture::{Arrow, Node, Picture, Shape, Stroke};
use super::{States, TooLarge};
use crate::report::printable;

const PAPER: &str = "#ffffff";
const INK: &str = "#111827";
const MARGIN: f32 = 24.0;
const NARROWEST_PAGE: f32 = 600.0;
const NARROWEST_PHASE: f32 = 150.0;
const SAMPLE: Size = Size { width: 34.0, height: 18.0 };
const HEAD: f32 = 8.0;

pub(super) fn write(picture: &Picture, states: &States<'_>) -> Result<String, TooLarge> {
    let edge = |arrow: &Arrow| Edge {
        from: arrow.from,
        to: arrow.to,
        caption: caption_size(&arrow.label),
        descends: !arrow.stroke.is_detour() || picture.nodes[arrow.from].shape == Shape::Anywhere,
    };
    let sizes: Vec<_> = picture.nodes.iter().map(box_size).collect();
    let layout = layout::arrange(&sizes, &picture.arrows.iter().map(edge).collect::<Vec<_>>())?;
    let width = layout.size.width.max(NARROWEST_PAGE).ceil();

    let mut page = Page { body: String::new(), width, y: MARGIN, corners: Vec::new() };
    page.paragraph(&Label::of(&[(Style::Title, &picture.title), (Style::Subtitle, &picture.subtitle)]));
    page.legend(picture);
    let origin = Point { x: (MARGIN + (width - layout.size.width) / 2.0).round(), y: page.y };
    let placed = |point: Point| Point { x: origin.x + point.x, y: origin.y + point.y };
    for ((node, &size), &middle) in picture.nodes.iter().zip(&sizes).zip(&layout.boxes) {
        page.node(node, placed(middle), size);
    }
    for (arrow, route) in picture.arrows.iter().zip(layout.routes) {
        let points = route.points.into_iter().map(placed).collect();
        page.arrow(arrow, &Route { points, caption: placed(route.caption) });
    }
    page.y += layout.size.height;
    page.alongside(&picture.alongside);
    // These come last, so that no arrow crosses one.
    for (phase, corner) in std::mem::take(&mut page.corners) {
        states.get(&*phase).into_iter().for_each(|state| page.mark(state, corner));
    }

    let (width, height) = (width + 2.0 * MARGIN, (page.y + MARGIN / 2.0).ceil());
    Ok(format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" viewBox=\"0 0 {width} {height}\" \
         font-family=\"Helvetica, Arial, 'Liberation Sans', sans-serif\" fill=\"{INK}\">\n<title>{}</title>\n\
         <rect width=\"{width}\" height=\"{height}\" fill=\"{PAPER}\"/>\n{}</svg>\n",
        escaped(&picture.title),
        page.body
    ))
}

fn box_size(node: &Node) -> Size {
    let narrowest = if node.phase.is_some() { NARROWEST_PHASE } else { 0.0 };
    Size { width: (node.label.width() + 36.0).max(narrowest), height: node.label.height() + 16.0 }
}

fn caption_size(label: &Label) -> Size {
    if label.lines.is_empty() {
        Size::default()
    } else {
        Size { width: label.width() + 8.0, height: label.height() + 2.0 }
    }
}

/// The page so far, which is filled down to `y`.
struct Page {
    body: String,
    width: f32,
    y: f32,
    /// The top right corner of each phase's box.
    corners: Vec<(String, Point)>,
}

impl Page {
    fn put(&mut self, element: fmt::Arguments<'_>) {
        _ = writeln!(self.body, "{element}");
    }

    fn text(&mut self, label: &Label, top: Point, anchor: &str, colour: &str) {
        let (x, mut y) = (top.x, top.y);
        for (style, line) in &label.lines {
            let face = match style {
                _ if style.is_bold() => " font-weight=\"bold\"",
                Style::Entry => " font-style=\"italic\"",
                _ => "",
            };
            let (size, baseline, line) = (style.size(), (y + style.size() * 0.95).round(), escaped(line));
            self.put(format_args!(
                r#"<text x="{x}" y="{baseline}" font-size="{size}" text-anchor="{anchor}" fill="{colour}"{face}>{line}</text>"#
            ));
            y += style.line_height();
        }
    }

    fn paragraph(&mut self, label: &Label) {
        self.text(label, Point { x: MARGIN, y: self.y }, "start", INK);
        self.y += label.height() + 10.0;
    }

    fn rule(&mut self) {
        let (y, width) = (self.y, self.width);
        self.put(format_args!(r##"<path d="M{MARGIN} {y}h{width}" stroke="#d0d5dc"/>"##));
        self.y += 10.0;
    }

    /// Sets things out like words in a paragraph, and gives the top left corner of each.
    fn tile(&mut self, sizes: impl Iterator<Item = Size>) -> Vec<Point> {
        let (mut x, mut top, mut corners) = (0.0, self.y, Vec::new());
        for size in sizes {
            if x > 0.0 && x + size.width > self.width {
                (x, top) = (0.0, self.y);
            }
            corners.push(Point { x: MARGIN + x, y: top });
            self.y = self.y.max(top + size.height + 10.0);
            x += size.width + 16.0;
        }
        corners
    }

    fn legend(&mut self, picture: &Picture) {
        enum Sample {
            Shape(Shape),
            Stroke(Stroke),
        }
        let shapes = picture.shape_legend().into_iter().map(|(shape, _, meaning)| (Sample::Shape(shape), meaning));
        let samples = shapes.chain(picture.strokes().map(|stroke| (Sample::Stroke(stroke), stroke.meaning())));
        let entries: Vec<_> =
            samples.map(|(sample, meaning)| (sample, Label::of(&[(Style::Caption, meaning)]))).collect();
        let sizes = entries.iter().map(|(_, label)| Size { width: SAMPLE.width + 6.0 + label.width(), ..SAMPLE });
        let corners = self.tile(sizes);
        self.put(format_args!(r#"<g class="legend">"#));
        for ((sample, label), corner) in entries.iter().zip(corners) {
            let (x, y) = (corner.x, corner.y + SAMPLE.height / 2.0);
            match *sample {
                Sample::Shape(shape) => self.outline(shape, Point { x: x + SAMPLE.width / 2.0, y }, SAMPLE),
                Sample::Stroke(stroke) => self.line(stroke, &[Point { x, y }, Point { x: x + SAMPLE.width, y }]),
            }
            self.text(label, Point { x: x + SAMPLE.width + 6.0, y: corner.y + 2.0 }, "start", INK);
        }
        self.put(format_args!("</g>"));
        self.rule();
    }

    fn alongside(&mut self, lines: &[Node]) {
        if lines.is_empty() {
            return;
        }
        self.rule();
        self.paragraph(&Label::of(&[(Style::Tag, "ALONGSIDE THE RUN")]));
        for (line, corner) in lines.iter().zip(self.tile(lines.iter().map(box_size))) {
            let size = box_size(line);
            self.node(line, Point { x: corner.x + size.width / 2.0, y: corner.y + size.height / 2.0 }, size);
        }
    }

    fn node(&mut self, node: &Node, middle: Point, size: Size) {
        let class = if node.shape.is_gate() { "node gate" } else { "node" };
        let phase = node.phase.as_ref().map_or(String::new(), |name| format!(" data-phase=\"{}\"", escaped(name)));

        self.put(format_args!("<g class=\"{class}\"{phase}>{}", tooltip(&node.tooltip)));
        self.outline(node.shape, middle, size);
        self.text(&node.label, Point { y: middle.y - node.label.height() / 2.0, ..middle }, "middle", INK);
        self.corners.extend(
            node.phase
                .clone()
                .map(|name| (name, Point { x: middle.x + size.width / 2.0, y: middle.y - size.height / 2.0 })),
        );
        self.put(format_args!("</g>"));
    }

    fn mark(&mut self, word: &str, corner: Point) {
        let label = Label::of(&[(Style::Tag, &word.to_uppercase())]);
        let (width, height) = (label.width() + 14.0, label.height() + 4.0);
        let (x, y) = (corner.x + 10.0 - width, corner.y + 5.0 - height);
        self.put(format_args!(
            r#"<g class="mark" data-state="{}"><rect x="{x}" y="{y}" width="{width}" height="{height}" rx="8" fill="{PAPER}" stroke="{INK}"/>"#, escaped(word)
        ));
        self.text(&label, Point { x: x + width / 2.0, y: y + 2.5 }, "middle", INK);
        self.put(format_args!("</g>"));
    }

    fn outline(&mut self, shape: Shape, middle: Point, Size { width, height }: Size) {
        let (fill, stroke, thickness) = shape.paint();
        let dashes = if shape.is_dashed() { r#" stroke-dasharray="7 4""# } else { "" };
        let paint = format!(r#"fill="{fill}" stroke="{stroke}" stroke-width="{thickness}"{dashes}"#);
        let (left, top) = (middle.x - width / 2.0, middle.y - height / 2.0);
        let (right, bottom, cut) = (left + width, top + height, (height / 3.0).floor().min(12.0));
        let (near, far) = (left + cut, right - cut);
        match shape {
            Shape::Work { gate: true, .. } => self.put(format_args!(
                r#"<path d="M{near} {top}H{far}l{cut} {cut}V{}L{far} {bottom}H{near}l-{cut} -{cut}V{}z" {paint}/>"#,
                bottom - cut,
                top + cut
            )),
            Shape::Outside => {
                self.put(format_args!(r#"<path d="M{near} {top}H{right}L{far} {bottom}H{left}z" {paint}/>"#));
            }
            _ => {
                let radius = if matches!(shape, Shape::Work { .. }) { 3 } else { 15 };
                self.put(format_args!(
                    r#"<rect x="{left}" y="{top}" width="{width}" height="{height}" rx="{radius}" {paint}/>"#
                ));
            }
        }
        if shape.is_inner() {
            self.put(format_args!(r#"<path d="M{near} {top}V{bottom}M{far} {top}V{bottom}" stroke="{stroke}"/>"#));
        }
    }

    fn arrow(&mut self, arrow: &Arrow, route: &Route) {
        self.put(format_args!("<g class=\"arrow\">{}", tooltip(&arrow.tooltip)));
        self.line(arrow.stroke, &route.points);
        if !arrow.label.lines.is_empty() {
            let Size { width, height } = caption_size(&arrow.label);
            let (x, y) = (route.caption.x - width / 2.0, route.caption.y - height / 2.0);
            // A detour may turn round at its caption, and the frame shows that its two halves are one.
            let frame = if arrow.stroke.is_detour() { arrow.stroke.colour() } else { "none" };
            self.put(format_args!(
                r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="4" fill="{PAPER}" stroke="{frame}" stroke-width="0.6"/>"#
            ));
            self.text(&arrow.label, Point { y: y + 1.0, ..route.caption }, "middle", arrow.stroke.colour());
        }
        self.put(format_args!("</g>"));
    }

    /// A smooth line with a head. The head is drawn and is no marker, since a marker needs an id.
    fn line(&mut self, stroke: Stroke, points: &[Point]) {
        let (&[first, ..], &[.., before, tip]) = (points, points) else { return };
        let length = (tip.x - before.x).hypot(tip.y - before.y).max(1.0);
        let (along_x, along_y) = (HEAD * (tip.x - before.x) / length, HEAD * (tip.y - before.y) / length);
        let base = Point { x: tip.x - along_x, y: tip.y - along_y };
        let (mut path, mut at) = (format!("M{} {}", first.x, first.y), first);
        let mut rest = points[1..points.len() - 1].iter().chain([&base]).peekable();
        while let Some(&next) = rest.next() {
            if next.x != at.x {
                let bend = at.y.midpoint(next.y);
                _ = write!(path, "C{} {bend} {} {bend} {} {}", at.x, next.x, next.x, next.y);
            } else if rest.peek().is_none_or(|later| later.x != next.x) {
                _ = write!(path, "V{}", next.y);
            }
            at = next;
        }
        let (colour, width, dashes) = (stroke.colour(), stroke.width(), stroke.dashes());
        self.put(format_args!(
            r#"<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}" stroke-dasharray="{dashes}"/>"#
        ));
        let fill = if stroke == Stroke::Wait { PAPER } else { colour };
        let (x, y) = (base.x + along_y / 2.0, base.y - along_x / 2.0);
        self.put(format_args!(
            r#"<path d="M{} {}L{x} {y}l{} {along_x}z" fill="{fill}" stroke="{colour}"/>"#,
            tip.x, tip.y, -along_y
        ));
    }
}

fn tooltip(text: &str) -> String {
    format!("<title>{}</title>", text.lines().map(escaped).collect::<Vec<_>>().join("\n"))
}

fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in printable(text).chars() {
        match character {
            '&' => safe += "&amp;",
            '<' => safe += "&lt;",
            '>' => safe += "&gt;",
            '"' => safe += "&quot;",
            // XML has no way to write these.
            '\u{fffe}' | '\u{ffff}' => safe.push(char::REPLACEMENT_CHARACTER),
            _ => safe.push(character),
        }
    }
    safe
}
