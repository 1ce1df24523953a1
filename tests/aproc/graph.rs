//! `aproc graph`. The real Graphviz and Mermaid read its output in `tests/interop/test_views.py`.

use agent_processes::author::graph::{self, TooLarge};
use agent_processes::check::{FileKind, check};
use roxmltree::Node;

use crate::support::{aproc, corpus, document, documents_in, folder_with, phase_line, real_documents, valid};

fn drawn(text: &str) -> Result<String, TooLarge> {
    let checked = check(text, FileKind::Document);
    let (document, flow) = checked.document().unwrap();
    graph::svg(document, flow)
}

fn groups<'a>(svg: &'a roxmltree::Document<'_>, class: &'a str) -> impl Iterator<Item = Node<'a, 'a>> {
    svg.descendants()
        .filter(move |node| node.attribute("class").is_some_and(|all| all.split(' ').any(|one| one == class)))
}

fn words(group: Node<'_, '_>, tag: &str) -> String {
    group
        .children()
        .filter(|child| child.has_tag_name(tag))
        .filter_map(|text| text.text())
        .collect::<Vec<_>>()
        .join(" ")
}

type Point = (f32, f32);

/// Points along a rectangle or a path, as a browser would draw it.
fn trace(shape: Node<'_, '_>) -> Vec<Point> {
    let number = |name| shape.attribute(name).unwrap().parse::<f32>().unwrap();
    let Some(path) = shape.attribute("d") else {
        return vec![(number("x"), number("y")), (number("x") + number("width"), number("y") + number("height"))];
    };
    let mut points: Vec<Point> = Vec::new();
    let commands = path.chars().filter(char::is_ascii_alphabetic);
    for (command, numbers) in commands.zip(path.split(char::is_alphabetic).skip(1)) {
        let n: Vec<f32> = numbers.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let at = points.last().copied().unwrap_or_default();
        let steps = (1..=40).map(|step| step as f32 / 40.0);
        let curve = |t: f32, [a, b, c, d]: [f32; 4]| {
            (1.0 - t).powi(3) * a + 3.0 * t * (1.0 - t) * ((1.0 - t) * b + t * c) + t.powi(3) * d
        };
        match command {
            'M' | 'L' => points.push((n[0], n[1])),
            'l' => points.push((at.0 + n[0], at.1 + n[1])),
            'H' => points.push((n[0], at.1)),
            'V' => {
                let count = (n[0] - at.1).abs() as usize / 5 + 1;
                points.extend((1..=count).map(|step| (at.0, at.1 + (n[0] - at.1) * step as f32 / count as f32)));
            }
            'C' => {
                points.extend(steps.map(|t| (curve(t, [at.0, n[0], n[2], n[4]]), curve(t, [at.1, n[1], n[3], n[5]]))))
            }
            _ => assert_eq!(command, 'z'),
        }
    }
    points
}

#[derive(Clone, Copy, Debug)]
struct Bounds(Point, Point);

impl Bounds {
    fn of(shape: Node<'_, '_>) -> Self {
        let points = trace(shape);
        let corner = |pick: fn(f32, f32) -> f32| points.iter().fold(points[0], |a, b| (pick(a.0, b.0), pick(a.1, b.1)));
        Self(corner(f32::min), corner(f32::max))
    }

    fn meets(self, other: Self, slack: f32) -> bool {
        let (Self(a, b), Self(c, d)) = (self, other);
        a.0 - slack < d.0 && c.0 < b.0 + slack && a.1 - slack < d.1 && c.1 < b.1 + slack
    }
}

fn shapes<'a>(group: Node<'a, 'a>) -> impl Iterator<Item = Node<'a, 'a>> {
    group.children().filter(|child| child.has_tag_name("path") || child.has_tag_name("rect"))
}

/// Checks that nothing overlaps or leaves the page, and gives each arrow as `source > target: caption`, read off the drawing.
fn follow(svg: &str) -> Vec<String> {
    let svg = roxmltree::Document::parse(svg).unwrap();
    let page = ["width", "height"].map(|side| svg.root_element().attribute(side).unwrap().parse::<f32>().unwrap());
    let boxes: Vec<_> = groups(&svg, "node").map(|group| (group, Bounds::of(shapes(group).next().unwrap()))).collect();
    let captions = groups(&svg, "arrow").filter_map(|group| Some((group, Bounds::of(shapes(group).nth(2)?))));
    let solids: Vec<_> = boxes.iter().copied().chain(captions).collect();
    for (index, &(group, one)) in solids.iter().enumerate() {
        let name = words(group, "text");
        assert!(one.0.0 >= 0.0 && one.0.1 >= 0.0 && one.1.0 <= page[0] && one.1.1 <= page[1], "{name} is off the page");
        assert!(!solids[..index].iter().any(|&(_, other)| one.meets(other, 2.0)), "{name} overlaps another");
    }
    let name_at = |point: Point| {
        let (group, _) = boxes.iter().find(|(_, bounds)| bounds.meets(Bounds(point, point), 1.0)).expect("a loose end");
        group.attribute("data-phase").map_or_else(|| words(*group, "text"), str::to_owned)
    };
    let describe = |arrow: Node<'_, '_>| {
        let (line, head) = (trace(shapes(arrow).next().unwrap()), trace(shapes(arrow).nth(1).unwrap()));
        for (group, solid) in solids.iter().filter(|(group, _)| *group != arrow) {
            let crosses = line.iter().any(|&point| solid.meets(Bounds(point, point), -1.0));
            assert!(!crosses, "{} runs through {}", words(arrow, "title"), words(*group, "text"));
        }
        format!("{} > {}: {}", name_at(line[0]), name_at(head[0]), words(arrow, "text")).trim_end().to_owned()
    };
    groups(&svg, "arrow").map(describe).collect()
}

/// Every phase has a box, and every link and deviation an arrow that can be followed.
fn assert_complete(text: &str) {
    let checked = check(text, FileKind::Document);
    let Some((document, flow)) = checked.document() else { return };
    let svg = graph::svg(document, flow).unwrap();
    let arrows = follow(&svg);
    let parsed = roxmltree::Document::parse(&svg).unwrap();
    let marked = parsed.descendants().filter(|node| node.has_attribute("data-phase")).count();
    assert_eq!(marked, document.phases.len() + document.run_scoped.len(), "{text}");
    let deviations =
        document.deviations.iter().flat_map(|line| line.from.iter().map(|from| (from.index, line.to.index)));
    for (from, to) in flow.forward.iter().chain(&flow.returns).map(|link| (link.from, link.to)).chain(deviations) {
        let wanted = format!("{} > {}:", document.phases[from].name.raw, document.phases[to].name.raw);
        assert!(arrows.iter().any(|arrow| arrow.starts_with(&wanted)), "no {wanted} for\n{text}");
    }
}

#[test]
fn each_kind_of_arrow_joins_the_right_boxes() {
    let arrows = follow(&drawn(&valid("recall-a-batch.process.txt")).unwrap());
    for wanted in [
        "TRIGGER the lab reports a failed sample carries: report, photos > retest:",
        "trace-batch > trace-by-hand: if unfinished",
        "retest > decide-recall: evidence if it ran",
        "count-returns > trace-batch: strays",
        "check-notice > draft-notice: reword limit 2",
        "from any phase > decide-recall: someone-is-ill",
        "COUNTERPARTY retail buyer (person) > close-recall: shelf-check",
        "close-recall > DESTINATION the food regulator: the closing report",
        "close-recall > GOAL every pack of the batch accounted for, and the regulator told:",
    ] {
        assert_eq!(arrows.iter().filter(|arrow| *arrow == wanted).count(), 1, "{wanted} in {arrows:#?}");
    }
    assert_eq!(arrows.len(), 20);
}

#[test]
fn a_box_says_its_owner_level_and_way_in_and_a_gate_says_so_in_words() {
    let svg = drawn(&valid("recall-a-batch.process.txt")).unwrap();
    let svg = roxmltree::Document::parse(&svg).unwrap();
    let find = |name| svg.descendants().find(|node| node.attribute("data-phase") == Some(name)).unwrap();
    let says = |name| words(find(name), "text");
    assert_eq!(
        says("offer-refunds"),
        "offer-refunds whoever starts the run human · manual only when packs have been sold"
    );
    assert!(says("count-returns").contains("delayed: 3 days every: week"));
    assert!(says("check-notice").starts_with("GATE: a person approves check-notice counsel runs process legal/"));
    assert!(says("status").ends_with("every: daily from: decide-recall until: run close"));
    assert!(words(find("trace-batch"), "title").contains("by depot, then by shop: the count for each"));
    let gates: Vec<_> = groups(&svg, "gate").map(|gate| gate.attribute("data-phase").unwrap()).collect();
    assert_eq!(gates, ["trace-by-hand", "decide-recall", "check-notice", "close-recall"]);
    assert!(gates.iter().all(|gate| says(gate).starts_with("GATE")));
}

#[test]
fn the_real_documents_can_be_followed() {
    let Some(folder) = real_documents() else { return };
    let documents = documents_in(&folder);
    assert!(documents.len() > 20);
    documents.iter().for_each(|(_, text)| assert_complete(text));
}

#[test]
fn tangled_graphs_with_loops_and_cycles_can_be_followed() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..60 {
        let count = random.usize(1..12);
        let mut body = String::new();
        for index in 0..count {
            // Now and then a later phase, which makes a cycle.
            let bound = if random.u8(..10) == 0 { count } else { index };
            let sources: Vec<_> =
                (0..random.usize(..3).min(bound)).map(|_| format!("p{}", random.usize(..bound))).collect();
            body += &phase_line(
                &format!("p{index}"),
                &if sources.is_empty() { "trigger".into() } else { sources.join(" + ") },
            );
        }
        for section in ["handoffs", "deviations"] {
            body += &format!("{section}:\n");
            for _ in 0..random.usize(1..8) {
                let words = "word ".repeat(random.usize(1..9));
                body += &format!("  p{} -> p{}: {words}\n", random.usize(..count), random.usize(..count));
            }
        }
        assert_complete(&document(&body));
    }
}

#[test]
fn a_document_is_drawn_at_any_point_while_it_is_typed() {
    let text = valid("recall-a-batch.process.txt");
    (0..text.len()).step_by(53).for_each(|end| assert_complete(&text[..end]));
    documents_in(&corpus("broken")).iter().for_each(|(_, text)| assert_complete(text));
}

#[test]
fn an_authors_text_stays_text() {
    let odd = "</text><script>\"a\" & ]]> \u{1b}[2J \u{ffff} \u{202e}";
    let svg = drawn(&document(&format!("  odd - human: {odd}\n      owner: {odd}   after: trigger"))).unwrap();
    let svg = roxmltree::Document::parse(&svg).unwrap();
    for node in svg.descendants().filter(Node::is_element) {
        assert!(["svg", "title", "rect", "path", "text", "g"].contains(&node.tag_name().name()), "{node:?}");
    }
    let phase = groups(&svg, "node").next().unwrap();
    assert_eq!(phase.attribute("data-phase"), Some("odd"));
    assert!(words(phase, "title").contains("</text><script>\"a\" & ]]> ␛[2J \u{fffd} \u{fffd}"));
}

#[test]
fn a_long_chain_is_drawn_and_a_vast_tangle_is_refused() {
    let chain: String = (1..3000).map(|index| phase_line(&format!("p{index}"), &format!("p{}", index - 1))).collect();
    let chain = phase_line("p0", "trigger") + &chain;
    assert!(drawn(&document(&chain)).unwrap().contains("data-phase=\"p2999\""));

    let ways_back: String = (2900..3000).map(|index| format!("  p{index} -> p0: again\n")).collect();
    let tangle = document(&format!("{chain}handoffs: none\ndeviations:\n{ways_back}"));
    let folder = folder_with(&[("a.process.txt", tangle.as_bytes())]);
    let refused = aproc(folder.path(), &["graph"]);
    assert_eq!((refused.code, &*refused.stdout), (2, ""));
    assert!(refused.stderr.contains("more than 250000; Mermaid and DOT need no layout"), "{}", refused.stderr);
    assert_eq!(aproc(folder.path(), &["graph", "--format", "dot"]).code, 0);

    let names =
        |range: std::ops::Range<usize>, joiner| range.map(|at| format!("p{at}")).collect::<Vec<_>>().join(joiner);
    let dense = format!("{chain}handoffs:\n  {} -> {}: all", names(0..450, " + "), names(450..900, " / "));
    assert_eq!(drawn(&document(&dense)), Err(TooLarge::Arrows));
}

#[test]
fn the_format_follows_the_extension_and_no_document_is_replaced() {
    let text = valid("pay-an-invoice.process.txt");
    let folder = folder_with(&[("pay.process.txt", text.as_bytes()), ("pay.txt", text.as_bytes())]);
    let read = |name: &str| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(aproc(folder.path(), &["graph", "pay.process.txt"]).stdout.starts_with("<svg"));
    for (name, start) in [("a.SVG", "<svg"), ("new/a.mmd", "---\nconfig:"), ("a.gv", "digraph")] {
        assert_eq!(aproc(folder.path(), &["graph", "pay.process.txt", "-o", name]).code, 0);
        assert!(read(name).starts_with(start));
    }
    for (args, cause) in [
        (&["-o", "a.png"][..], "end its name in .svg"),
        (&["-o", "b.svg", "--format", "dot"], "another format"),
        (&["-o", "pay.process.txt", "--format", "dot"], "must not replace"),
        (&["-o", "./pay.txt", "--format", "dot"], "must not replace"),
    ] {
        let output = aproc(folder.path(), &[&["graph", "pay.txt"], args].concat());
        assert!(output.code == 2 && output.stderr.contains(cause), "{}", output.stderr);
    }
    assert_eq!([read("pay.process.txt"), read("pay.txt")], [text.clone(), text]);
}

#[test]
fn a_library_goes_to_a_folder_of_the_same_shape() {
    let (text, page) = (valid("pay-an-invoice.process.txt"), valid("lend-a-laptop.md"));
    let folder = folder_with(&[
        ("lib/a/pay.v2.process.txt", text.as_bytes()),
        ("lib/b/pay.v2.process", text.as_bytes()),
        ("lib/lend.md", page.as_bytes()),
        ("lib/case.test.txt", valid("reworded-once.test.txt").as_bytes()),
        ("lib/bad.process.txt", text.replace("automation", "automaton").as_bytes()),
    ]);
    let output = aproc(folder.path(), &["graph", "./lib", "-o", "out", "--format", "mermaid"]);
    assert!(output.code == 1 && output.stderr.contains("lib/bad.process.txt has errors"), "{}", output.stderr);
    let exists = |name: &str| folder.path().join(name).exists();
    assert!(
        exists("out/a/pay.v2.mmd") && exists("out/b/pay.v2.mmd") && exists("out/lend.mmd") && !exists("out/bad.mmd")
    );

    let clash = aproc(folder.path(), &["graph", "lib/a", "lib/b", "-o", "flat/"]);
    assert!(clash.code == 2 && clash.stderr.contains("would both be drawn to flat/pay.v2.svg") && !exists("flat"));
    let many = aproc(folder.path(), &["graph", "lib/a", "lib/b"]);
    assert!(many.code == 2 && many.stdout.is_empty() && many.stderr.contains("name a folder"));
    let none = aproc(folder.path(), &["graph", "lib/case.test.txt"]);
    assert!(none.code == 2 && none.stderr.contains("found no process"));
}
