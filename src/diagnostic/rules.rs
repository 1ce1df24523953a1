//! Every rule's code, section of the standard, and weight. Codes are stable.
//!
//! A rule is explained in `explained/CODE.md`: a summary on the first line, why it matters and how to repair it, and
//! then a wrong and a right excerpt. A row that ends in `Library` takes more than one file to see.

use super::wording::nearest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Weight {
    /// The meaning is in doubt, so no run starts.
    Blocking,
    /// The standard is broken, but the meaning is clear.
    Error,
    Warning,
}

impl Weight {
    /// As the manual puts it.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Blocking => "error that stops a run",
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// How much has to be read to see that a rule is broken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    File,
    Library,
}

macro_rules! rules {
    (@scope) => { Scope::File };
    (@scope $scope:ident) => { Scope::$scope };
    ($($rule:ident $code:literal $section:literal $weight:ident $($scope:ident)?,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Rule {
            $($rule,)*
        }

        impl Rule {
            pub const ALL: &[Self] = &[$(Self::$rule,)*];

            pub fn code(self) -> &'static str {
                match self {
                    $(Self::$rule => $code,)*
                }
            }

            /// The section of the standard that the rule comes from.
            pub fn section(self) -> &'static str {
                match self {
                    $(Self::$rule => $section,)*
                }
            }

            pub fn weight(self) -> Weight {
                match self {
                    $(Self::$rule => Weight::$weight,)*
                }
            }

            pub fn scope(self) -> Scope {
                match self {
                    $(Self::$rule => rules!(@scope $($scope)?),)*
                }
            }

            /// In Markdown, with no heading. It opens with the summary.
            pub fn explanation(self) -> &'static str {
                match self {
                    $(Self::$rule => include_str!(concat!("explained/", $code, ".md")),)*
                }
            }
        }
    };
}

impl Rule {
    /// Ignores case.
    pub fn from_code(code: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|rule| rule.code().eq_ignore_ascii_case(code))
    }

    /// The rule that an unknown code is most likely a misspelling of.
    pub fn nearest(code: &str) -> Option<Self> {
        nearest(code, Self::ALL, Self::code)
    }

    /// What the rule finds, in one sentence of Markdown.
    pub fn summary(self) -> &'static str {
        self.explanation().lines().next().unwrap_or_default()
    }

    pub fn needs_library(self) -> bool {
        self.scope() == Scope::Library
    }
}

rules! {
    DuplicateId          "duplicate-id"           "4"     Error Library,
    UnknownProcess       "unknown-process"        "6.3.1" Error Library,
    UnknownVersion       "unknown-version"        "6.3.1" Error Library,
    InnerCannotRun       "inner-cannot-run"       "6.3.1" Error Library,
    StaleDigest          "stale-digest"           "21.1"  Error Library,
    CaseMismatch         "case-mismatch"          "21.1"  Error Library,
    InnerMovedOn         "inner-moved-on"         "6.3.1" Warning Library,
    ReferenceDrift       "reference-drift"        "18.4"  Warning Library,
    UnknownNeighbour     "unknown-neighbour"      "4"     Warning Library,
    OneSidedFeed         "one-sided-feed"         "4"     Warning Library,

    NoProcess            "no-process"             "3"     Blocking,
    TwoDocuments         "two-documents"          "3"     Blocking,
    OverLimit            "over-limit"             "3"     Blocking,
    HiddenCharacter      "hidden-character"       "3"     Blocking,
    UnknownSection       "unknown-section"        "3"     Blocking,
    UnknownKey           "unknown-key"            "3"     Blocking,
    MissingColon         "missing-colon"          "3"     Blocking,
    MisalignedLine       "misaligned-line"        "6.1"   Blocking,
    UnreadableEntry      "unreadable-entry"       "3"     Blocking,
    DuplicateKey         "duplicate-key"          "3"     Blocking,
    EmptyValue           "empty-value"            "3"     Blocking,
    MissingHeaderPart    "missing-header-part"    "4"     Blocking,
    MissingVersion       "missing-version"        "4"     Blocking,
    BadDate              "bad-date"               "4"     Blocking,
    OpenBlank            "open-blank"             "15.4"  Blocking,
    UnclosedBlank        "unclosed-blank"         "15.4"  Blocking,
    ReferenceProcess     "reference-process"      "15.5"  Blocking,
    BadItem              "bad-item"               "5.4"   Blocking,
    NoPhases             "no-phases"              "6"     Blocking,
    BadName              "bad-name"               "6.1"   Blocking,
    DuplicateName        "duplicate-name"         "6.1"   Blocking,
    UnknownForm          "unknown-form"           "6.3"   Blocking,
    BadInnerProcess      "bad-inner-process"      "6.3.1" Blocking,
    RunsItself           "runs-itself"            "6.3.1" Blocking,
    MissingOwner         "missing-owner"          "6.4"   Blocking,
    MisspeltStarter      "misspelt-starter"       "6.4"   Blocking,
    MissingAfter         "missing-after"          "6.5"   Blocking,
    BadAfter             "bad-after"              "6.5"   Blocking,
    UnknownPhase         "unknown-phase"          "6.1"   Blocking,
    NoStart              "no-start"               "6.5"   Blocking,
    Cycle                "cycle"                  "6.7.2" Blocking,
    Deadlock             "deadlock"               "8.4"   Blocking,
    BadTime              "bad-time"               "6.6"   Blocking,
    BadLimit             "bad-limit"              "6.7.1" Blocking,
    MissingLevel         "missing-level"          "7"     Blocking,
    UnknownLevel         "unknown-level"          "7"     Blocking,
    UnclearRoute         "unclear-route"          "8.2"   Blocking,
    BadRunScoped         "bad-run-scoped"         "9.4"   Blocking,
    UnclearRoster        "unclear-roster"         "10.1"  Blocking,
    BadMapping           "bad-mapping"            "20.3"  Blocking,
    BadTestCase          "bad-test-case"          "21.1"  Blocking,

    BadId                "bad-id"                 "4"     Error,
    MissingConcurrency   "missing-concurrency"    "5.2"   Error,
    MissingHandoffs      "missing-handoffs"       "3"     Error,
    MissingWords         "missing-words"          "8.1"   Error,
    WrongJoiner          "wrong-joiner"           "8.3"   Error,
    StrayQuestionMark    "stray-question-mark"    "6.5.2" Error,
    BadKey               "bad-key"                "8.6"   Error,
    KeyReused            "key-reused"             "8.6"   Error,
    UnlistedCounterparty "unlisted-counterparty"  "8.2"   Error,
    MissingLineBounds    "missing-line-bounds"    "9.1"   Error,
    MissingBinding       "missing-binding"        "10"    Error,
    MissingAccess        "missing-access"         "10.2"  Error,
    MissingQualityGate   "missing-quality-gate"   "12.2"  Error,
    BadFrom              "bad-from"               "4"     Error,
    MissingFrom          "missing-from"           "4"     Error,
    BadAgreement         "bad-agreement"          "4"     Error,
    CitedByName          "cited-by-name"          "4"     Error,
    BadWatch             "bad-watch"              "5.1"   Error,
    UnjoinedWatch        "unjoined-watch"         "5.1"   Error,
    RunsReference        "runs-reference"         "6.3.1" Error,
    ActivityMismatch     "activity-mismatch"      "6.9"   Error,
    UnmarkedRole         "unmarked-role"          "10.1"  Error,
    UnlistedRole         "unlisted-role"          "10.1"  Error,
    JoinedAccess         "joined-access"          "10.2"  Error,
    FilledReference      "filled-reference"       "15.2"  Error,
    ChosenNumber         "chosen-number"          "15.2"  Error,
    ItemNotTaken         "item-not-taken"         "20.3"  Error,
    BadStartForm         "bad-start-form"         "20.2"  Error,
    UnmatchedField       "unmatched-field"        "20.3"  Error,
    FieldConflict        "field-conflict"         "20.3"  Error,
    UnversionedExtension "unversioned-extension"  "20.2"  Error,
    ExtensionsNotLast    "extensions-not-last"    "20.2"  Error,
    UnmatchedType        "unmatched-type"         "20.3"  Error,

    UndefinedLine        "undefined-line"         "20.3"  Warning,
    SectionOrder         "section-order"          "3"     Warning,
    CapitalisedName      "capitalised-name"       "4"     Warning,
    OlderForm            "older-form"             "6.3"   Warning,
    MissingCycleTime     "missing-cycle-time"     "12.1"  Warning,
    MissingAmendment     "missing-amendment"      "18.3"  Warning,
    BadAmendment         "bad-amendment"          "18.3"  Warning,
    KeyInSentence        "key-in-sentence"        "6.1"   Warning,
    OnCall               "on-call"                "6.5"   Warning,
    PassesOverGate       "passes-over-gate"       "6.7.1" Warning,
    PossibleSlip         "possible-slip"          "6.5"   Warning,
    UnnamedMoment        "unnamed-moment"         "6.6"   Warning,
    UnreadHolder         "unread-holder"          "10.1"  Warning,
    ExceptionNotNever    "exception-not-never"    "6.5.1" Warning,
}
