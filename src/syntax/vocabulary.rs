//! The sections and keys that the language defines.

macro_rules! named {
    ($type:ident { $($variant:ident $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $type {
            $($variant,)*
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// As written, without the colon.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

named!(Section {
    Phases "phases",
    RunScoped "run-scoped",
    Handoffs "handoffs",
    Deviations "deviations",
    Bindings "bindings",
    Policy "policy",
    Measures "measures",
    Records "records",
    FedBy "fed by",
    Feeds "feeds",
    Amendments "amendments",
    Extensions "extensions",
});

named!(Key {
    Process "PROCESS",
    Id "id",
    From "from",
    Owner "owner",
    Effective "effective",
    Trigger "trigger",
    Carries "carries",
    Watch "watch",
    Concurrency "concurrency",
    Goal "goal",
    Example "example",
    BoundedBy "bounded-by",
    ConfidentialUnder "confidential-under",
    After "after",
    Automation "automation",
    By "by",
    NotBefore "not-before",
    Under "under",
    Every "every",
    Until "until",
    On "on",
    Cap "cap",
    Limit "limit",
    Roster "roster",
    Systems "systems",
    Data "data",
    Test "TEST",
    For "for",
    Digest "digest",
    Carried "carried",
    Answer "answer",
    StandIn "stand-in",
    Expect "expect",
});

impl Key {
    pub const HEADER: &[Self] = &[
        Self::Process,
        Self::Id,
        Self::From,
        Self::Owner,
        Self::Effective,
        Self::Trigger,
        Self::Carries,
        Self::Watch,
        Self::Concurrency,
        Self::Goal,
        Self::Example,
        Self::BoundedBy,
        Self::ConfidentialUnder,
    ];
    pub const PHASE: &[Self] =
        &[Self::Owner, Self::After, Self::Automation, Self::By, Self::NotBefore, Self::Under, Self::Every, Self::Until];
    /// `after:` is forbidden here, and is recognised so that the message can say why.
    pub const RUN_SCOPED: &[Self] = &[
        Self::Owner,
        Self::From,
        Self::Until,
        Self::Every,
        Self::On,
        Self::Cap,
        Self::By,
        Self::Automation,
        Self::After,
    ];
    pub const BINDINGS: &[Self] = &[Self::Roster, Self::Systems, Self::Data];
    pub const CASE_HEADER: &[Self] = &[Self::Test, Self::For, Self::Digest];
    pub const CASE_LINES: &[Self] = &[Self::Carried, Self::Answer, Self::StandIn, Self::Expect];

    pub fn among(name: &str, keys: &[Self]) -> Option<Self> {
        Self::named(name).filter(|key| keys.contains(key))
    }
}

impl Section {
    /// The keys that an entry of this section may hold.
    pub fn keys(self) -> &'static [Key] {
        match self {
            Self::Phases => Key::PHASE,
            Self::RunScoped => Key::RUN_SCOPED,
            Self::Deviations => &[Key::Limit],
            Self::Bindings => Key::BINDINGS,
            _ => &[],
        }
    }
}
