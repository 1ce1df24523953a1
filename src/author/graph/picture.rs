//! What a picture of a process holds, whichever format it is written in.

use super::label::Label;

pub(super) struct Picture {
    pub title: String,
    pub subtitle: String,
    /// The phases in document order, then the trigger, then the rest.
    pub nodes: Vec<Node>,
    pub arrows: Vec<Arrow>,
    /// The run-scoped lines, which no arrow touches.
    pub alongside: Vec<Node>,
}

pub(super) struct Node {
    pub shape: Shape,
    /// The name of a phase or a run-scoped line.
    pub phase: Option<String>,
    pub label: Label,
    pub tooltip: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Shape {
    /// The trigger or the goal.
    Terminal,
    Work {
        gate: bool,
        sometimes: bool,
        inner: bool,
    },
    /// A counterparty or a destination.
    Outside,
    /// The source of a deviation from `any`.
    Anywhere,
}

pub(super) struct Arrow {
    pub from: usize,
    pub to: usize,
    pub stroke: Stroke,
    pub label: Label,
    pub tooltip: String,
    /// How many lines of the document have offered it a caption.
    pub captions: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Stroke {
    Wait,
    Handoff,
    Exception,
    Return,
    Deviation,
}

impl Stroke {
    pub const ALL: [Self; 5] = [Self::Handoff, Self::Wait, Self::Exception, Self::Return, Self::Deviation];

    /// Whether a run goes this way only when its owner turns it.
    pub fn is_detour(self) -> bool {
        matches!(self, Self::Return | Self::Deviation)
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Self::Wait => "comes after",
            Self::Handoff => "handoff",
            Self::Exception => "exception",
            Self::Return => "return path",
            Self::Deviation => "deviation",
        }
    }

    pub fn colour(self) -> &'static str {
        match self {
            Self::Wait => "#667080",
            Self::Handoff => "#1f2937",
            Self::Exception => "#b45309",
            Self::Return => "#6d28d9",
            Self::Deviation => "#be123c",
        }
    }

    pub fn width(self) -> f32 {
        if self == Self::Wait { 1.0 } else { 1.7 }
    }

    pub fn dashes(self) -> &'static str {
        match self {
            Self::Wait | Self::Handoff => "none",
            Self::Exception => "10 3 2 3",
            Self::Return => "2 3",
            Self::Deviation => "6 4",
        }
    }
}

impl Shape {
    pub const PHASE: Self = Self::Work { gate: false, sometimes: false, inner: false };
    pub const GATE: Self = Self::Work { gate: true, sometimes: false, inner: false };

    pub fn is_gate(self) -> bool {
        matches!(self, Self::Work { gate: true, .. })
    }

    pub fn is_dashed(self) -> bool {
        matches!(self, Self::Work { sometimes: true, .. } | Self::Anywhere)
    }

    pub fn is_inner(self) -> bool {
        matches!(self, Self::Work { inner: true, .. })
    }

    /// The fill, the outline and the outline's width.
    pub fn paint(self) -> (&'static str, &'static str, f32) {
        match self {
            Self::Terminal => ("#e3f4e8", "#276749", 1.2),
            Self::Work { gate: true, .. } => ("#fff3c4", "#713f12", 3.0),
            Self::Work { .. } => ("#eef4fc", "#3b5b85", 1.2),
            Self::Outside => ("#f1f1f1", "#5f6670", 1.2),
            Self::Anywhere => ("#ffffff", Stroke::Deviation.colour(), 1.2),
        }
    }
}

impl Picture {
    /// The shapes in use that need explaining: a sample of each, how it looks, and what it means.
    pub fn shape_legend(&self) -> Vec<(Shape, &'static str, &'static str)> {
        let uses = |test: fn(Shape) -> bool| self.nodes.iter().chain(&self.alongside).any(|node| test(node.shape));
        let sometimes = Shape::Work { gate: false, sometimes: true, inner: false };
        let inner = Shape::Work { gate: false, sometimes: false, inner: true };
        let entries = [
            (uses(|shape| matches!(shape, Shape::Work { .. })), (Shape::PHASE, "box", "phase")),
            (uses(Shape::is_gate), (Shape::GATE, "thick, with cut corners", "gate")),
            (
                uses(|shape| matches!(shape, Shape::Work { sometimes: true, .. })),
                (sometimes, "dashed box", "not in every run"),
            ),
            (uses(Shape::is_inner), (inner, "double box", "runs another process")),
            (uses(|shape| shape == Shape::Outside), (Shape::Outside, "slanted box", "outside the process")),
        ];
        entries.into_iter().filter_map(|(is_used, entry)| is_used.then_some(entry)).collect()
    }

    pub fn strokes(&self) -> impl Iterator<Item = Stroke> {
        Stroke::ALL.into_iter().filter(|&stroke| self.arrows.iter().any(|arrow| arrow.stroke == stroke))
    }

    /// The legend for a format that cannot draw samples.
    pub fn legend_in_words(&self) -> Vec<String> {
        let look = |stroke| match stroke {
            Stroke::Wait => "thin",
            Stroke::Handoff => "solid",
            Stroke::Exception => "orange",
            Stroke::Return => "dotted",
            Stroke::Deviation => "dashed",
        };
        let shapes = self.shape_legend().into_iter().map(|(_, look, meaning)| format!("{look} - {meaning}"));
        shapes.chain(self.strokes().map(|stroke| format!("{} arrow - {}", look(stroke), stroke.meaning()))).collect()
    }
}
