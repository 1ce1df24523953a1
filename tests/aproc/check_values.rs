//! Values that are read out of prose: times, concurrency, the roster and blanks.

use agent_processes::plan::{Anchor, Cadence, Clash, Duration, Overlap, PhaseId, Unit};

use crate::support::{codes, document, phase, phase_line, plan};

fn with_keys(keys: &str) -> String {
    document(&(phase_line("agree-dates", "trigger") + &phase_line("launch", &format!("agree-dates   {keys}"))))
}

#[test]
fn deadlines_take_every_form() {
    let moment = |name: &str, fixed_in| Anchor::Moment { name: name.into(), fixed_in };
    let first = PhaseId(0);
    for (words, anchor, offset) in [
        ("90 seconds", Anchor::Start, Some((90, Unit::Seconds))),
        ("within an hour", Anchor::Start, Some((1, Unit::Hours))),
        ("48h", Anchor::Start, Some((48, Unit::Hours))),
        ("Three business days", Anchor::Start, Some((3, Unit::WorkingDays))),
        ("2 years", Anchor::Start, Some((24, Unit::Months))),
        ("2027-02-28", Anchor::Date("2027-02-28".parse().unwrap()), None),
        ("2027-02-28 09:30", Anchor::Local("2027-02-28T09:30".parse().unwrap()), None),
        ("2027-02-28T09:30:00+01:00", Anchor::Instant("2027-02-28T08:30:00Z".parse().unwrap()), None),
        ("agree-dates", Anchor::Phase(first), None),
        ("2 weeks after agree-dates", Anchor::Phase(first), Some((2, Unit::Weeks))),
        ("a day before 2027-02-28", Anchor::Date("2027-02-28".parse().unwrap()), Some((-1, Unit::Days))),
        ("the Fair minus 10 working days", moment("the fair", None), Some((-10, Unit::WorkingDays))),
        ("2 days after the trigger", Anchor::Trigger, Some((2, Unit::Days))),
        ("within 4 hours of the start of the run", Anchor::Trigger, Some((4, Unit::Hours))),
        ("trigger + 1 week", Anchor::Trigger, Some((1, Unit::Weeks))),
        ("the launch date", moment("the launch date", None), None),
        ("the day set in agree-dates", moment("the day set in agree-dates", Some(first)), None),
    ] {
        let by = phase(&plan(&with_keys(&format!("by: {words}"))), "launch").by.clone().unwrap();
        assert_eq!((by.anchor, by.offset), (anchor, offset.map(|(count, unit)| Duration { count, unit })), "{words}");
    }
}

#[test]
fn a_time_that_cannot_be_read_is_not_taken_for_a_named_moment() {
    for keys in [
        "by: 3",
        "by: 2 days after",
        "by: 1.5 hours",
        "by: 2027-02-30",
        "by: 01/02/2027",
        "by: 3 wekks before the fair",
        "by: 999999 days",
        "not-before: 99999999999 seconds",
        "every: 0 days",
        "every: 2 dyas",
    ] {
        assert_eq!(codes(&with_keys(keys)), ["bad-time"], "{keys}");
    }
    for keys in ["not-before: agree-date", "until: lunch", "until: run clsoe", "by: the day set in agree-date"] {
        assert_eq!(codes(&with_keys(keys)), ["unknown-phase"], "{keys}");
    }
}

#[test]
fn cadences_are_intervals_or_words() {
    let each = |count, unit| Cadence::Each(Duration { count, unit });
    for (words, cadence) in [
        ("weekly", each(1, Unit::Weeks)),
        ("every day", each(1, Unit::Days)),
        ("working day", each(1, Unit::WorkingDays)),
        ("other week", each(2, Unit::Weeks)),
        ("once a month", each(1, Unit::Months)),
        ("15 minutes", each(15, Unit::Minutes)),
        ("Monday morning", Cadence::Words("Monday morning".into())),
    ] {
        let plan = plan(&with_keys(&format!("every: {words}")));
        assert_eq!(phase(&plan, "launch").repeat.as_ref().unwrap().every, Some(cadence), "{words}");
    }
}

#[test]
fn concurrency_falls_to_the_safe_side() {
    use Clash::{Join, Queue, Refuse};
    use Overlap::{Free, OneAtATime, OnePerSubject};
    for (words, overlap, clash, says_more) in [
        ("runs may overlap", Free, Queue, false),
        ("runs may overlap - each has its own files and shares nothing", Free, Queue, false),
        ("runs may overlap - up to four at once", Free, Queue, true),
        ("runs may overlap; they draw on the travel budget", Free, Queue, true),
        ("runs may overlap - one run per ticket", OnePerSubject, Queue, false),
        ("runs may overlap - one ticket is worked by one run at a time", OnePerSubject, Queue, false),
        ("runs never overlap for the same customer", OnePerSubject, Queue, false),
        ("no more than one run per site", OnePerSubject, Queue, false),
        ("one run per ticket, and a second request joins it", OnePerSubject, Join, false),
        ("one run per ticket; a second is refused", OnePerSubject, Refuse, false),
        ("one run at a time", OneAtATime, Queue, false),
        ("only one at a time", OneAtATime, Queue, false),
        ("one audit at a time", OneAtATime, Queue, false),
        ("runs may not overlap", OneAtATime, Queue, false),
        ("runs can't overlap", OneAtATime, Queue, false),
        ("one run at a time - a second is refused", OneAtATime, Refuse, false),
        ("one run at a time and a second is refused", OneAtATime, Refuse, false),
        ("one run at a time - a second is not refused", OneAtATime, Queue, true),
        ("one run at a time - a second never joins it", OneAtATime, Queue, true),
        ("one run at a time - a second joins it, a third is refused", OneAtATime, Queue, true),
        ("one run at a time - a second is refused if it is a duplicate", OneAtATime, Queue, true),
        ("runs may overlap only at weekends", OneAtATime, Queue, true),
        ("runs may overlap, but never during a freeze", OneAtATime, Queue, true),
        ("runs may overlap - one run at a time", OneAtATime, Queue, true),
        ("runs may overlap, and a duplicate is refused", OneAtATime, Queue, true),
        ("runs rarely overlap", OneAtATime, Queue, true),
        ("overlap is banned", OneAtATime, Queue, true),
        ("one run per month", OneAtATime, Queue, true),
        ("one run at a time; bad invoices are rejected", OneAtATime, Queue, true),
        ("one run at a time; new suppliers are refused", OneAtATime, Queue, true),
        ("one run at a time, and the manager joins the review call", OneAtATime, Queue, true),
        ("one run at a time; a second joins the queue", OneAtATime, Queue, true),
        ("one run at a time; a second request joins the open run", OneAtATime, Join, false),
        ("one run per order; a new call on the same order joins it", OnePerSubject, Join, false),
        ("runs may overlap; a copy of an order is refused", OneAtATime, Queue, true),
        ("callers wait in the same room", OneAtATime, Queue, true),
        ("runs do not overlap for any reason", OneAtATime, Queue, true),
        ("runs never overlap for safety reasons", OneAtATime, Queue, true),
        ("runs never overlap for the whole company", OneAtATime, Queue, true),
        ("no overlap for now", OneAtATime, Queue, true),
        ("one run per ticket; no overlap for now", OneAtATime, Queue, true),
        ("one run at a time as per policy", OneAtATime, Queue, true),
        ("one run per period", OneAtATime, Queue, true),
        ("one run per calendar month", OneAtATime, Queue, true),
        ("every time one run closes the next may start", OneAtATime, Queue, true),
        ("as the manager sees fit", OneAtATime, Queue, true),
    ] {
        let read = plan(&with_keys("").replace("runs may overlap", words)).concurrency;
        assert_eq!((read.overlap, read.clash, read.says_more), (overlap, clash, says_more), "{words}");
    }
}

#[test]
fn the_roster_gives_pairs_and_never_prose() {
    let with = |roster: &str| {
        with_keys("").replace("roster: us", &format!("roster: {roster}")).replace("dana   auto", "duty editor   auto")
    };
    for (roster, pairs) in [
        ("writer: ada, duty editor = Bo Li", "writer=ada|duty editor=Bo Li"),
        ("writer: ada\n    duty editor (person): bo@example.com", "writer=ada|duty editor (person)=bo@example.com"),
        ("writer:   ada     duty editor:   bo", "writer=ada|duty editor=bo"),
        ("writer:\n    ada; duty\n    editor: bo", "writer=ada|duty editor=bo"),
        ("writer: ada\n    duty\n    editor: bo", "writer=ada|duty editor=bo"),
        ("writer: https://agents.example/ada", "writer=https://agents.example/ada"),
        ("duty editor: bo, cy", "duty editor=bo, cy"),
        ("duty editor: bo, and the others are agents", "duty editor=bo"),
        ("duty editor: will", "duty editor=will"),
        ("duty editor: ann may; writer: may", "duty editor=ann may|writer=may"),
        ("duty editor: bo (backup: cy)", "duty editor=bo (backup: cy)"),
        ("the agents are these: ada and bo", ""),
        ("duty editor: whoever is on call that week", ""),
        ("ada and bo are agents; see https://wiki.example", ""),
    ] {
        let read: Vec<_> = plan(&with(roster)).roster.iter().map(|(role, holder)| format!("{role}={holder}")).collect();
        assert_eq!(read.join("|"), pairs, "{roster}");
    }
    for roster in [
        "writer: ada duty editor: bo",
        "writer: ada; Writer: bo",
        "writer: ada\n    duty editor bo",
        "duty editor: eve who signs for finance",
        "duty editor, signer: bo",
        "duty editor and signer: bo",
        "the duty editor: bo",
        "the roles are these: duty editor: bo",
    ] {
        assert_eq!(codes(&with(roster)), ["unclear-roster"], "{roster}");
    }
    assert_eq!(codes(&with("duty editor: whoever is on call")), ["unread-holder"]);
}

#[test]
fn only_a_decision_left_open_is_a_blank() {
    let with = |words: &str| with_keys("").replace("goal: done", &format!("goal: {words}"));
    for words in [
        "see <https://example.com/a>",
        "mail <ada@example.com>",
        "a < b and c > d",
        "<5 days, >2 hours",
        "x<y",
        "a <- b -> c",
    ] {
        assert_eq!(plan(&with(words)).goal, words);
    }
    for words in ["<what>", "<a <nested>\n  blank>", "<owner: somebody>", "<3 things>"] {
        assert_eq!(codes(&with(words)), ["open-blank"], "{words}");
    }
    assert_eq!(codes(&with_keys("").replacen("never", "<level", 1)), ["unclosed-blank"]);
}

#[test]
fn words_that_open_like_a_time_are_read_as_one_or_get_a_warning() {
    let with = |by: &str| document(&phase_line("sign", &format!("trigger   by: {by}")));
    for by in ["3 days at most", "3 days max", "within 3 days at the latest"] {
        assert_eq!(
            phase(&plan(&with(by)), "sign").by.as_ref().unwrap().offset,
            phase(&plan(&with("3 days")), "sign").by.as_ref().unwrap().offset
        );
    }
    for by in ["2 hours 30 minutes", "48 hours (legal limit)", "half a day", "about 2 working days", "15 March 2027"] {
        assert_eq!(codes(&with(by)), ["unnamed-moment"], "{by}");
    }
    assert_eq!(codes(&with("the end of a month")), [""; 0]);
}

#[test]
fn a_paired_role_may_receive_a_handoff_and_a_system_s_name_may_have_brackets() {
    let text = document(&(phase_line("pay", "trigger") + "handoffs:\n  pay -> supplier: the advice"));
    assert_eq!(codes(&text), ["unknown-phase"]);
    let text = text
        .replace("roster: us", "roster: supplier: Acme")
        .replace("systems: none", "systems: the desk (CRM) (write)");
    assert_eq!(codes(&text), [""; 0]);
}

#[test]
fn a_jump_over_several_gates_is_told_by_its_never_gate() {
    let phases = [("draft", "trigger"), ("sign", "draft"), ("pack", "sign"), ("send", "pack")].map(|(name, after)| {
        let level = match name {
            "sign" => "never",
            "pack" => "supervised",
            _ => "manual",
        };
        phase_line(name, after).replace("never", level)
    });
    let text = document(&(phases.concat() + "handoffs: none\ndeviations:\n  draft -> send [rush]: it is urgent"));
    let checked = agent_processes::check::check(&text, agent_processes::check::FileKind::Document);
    assert!(checked.diagnostics()[0].message.ends_with("at the gate `sign`"), "{:?}", checked.diagnostics());
}
