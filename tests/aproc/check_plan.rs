//! The graph in the plan: waits, return paths, handoffs and order.

use agent_processes::plan::{Duration, Entry, PhaseId, Plan, Unit};

use crate::support::{codes, document, phase, phase_line, plan, valid};

/// `draft`, `price` and `legal-check` start with the run, `subject` has this `after:`, and `review` follows it.
fn with_after(after: &str, rest: &str) -> String {
    let starters = ["draft", "price", "legal-check"].map(|name| phase_line(name, "trigger")).concat();
    document(&format!("{starters}{}{}{rest}", phase_line("subject", after), phase_line("review", "subject")))
}

fn names(plan: &Plan, ids: &[PhaseId]) -> String {
    ids.iter().map(|&id| &*plan[id].name).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_whole_language_lowers() {
    let plan = plan(&valid("recall-a-batch.process.txt"));
    insta::assert_snapshot!(serde_json::to_string_pretty(&plan).unwrap());
}

#[test]
fn each_kind_of_after_is_read() {
    for (after, kind, waits, returns) in [
        ("draft + price?", "plain +", "draft price?", ""),
        ("draft, price or legal-check", "plain", "draft legal-check price", ""),
        ("draft, and price when it ran", "plain", "draft price?", ""),
        ("draft, and price or legal-check when one ran", "plain", "draft legal-check? price?", ""),
        ("draft or review", "plain", "draft", "review"),
        ("trigger, or review when it sends it back", "plain", "", "review"),
        ("draft + price + two weeks", "2 weeks +", "draft price", ""),
        ("trigger + 2 weeks", "2 weeks", "", ""),
        ("draft or price, whichever could\n      not finish", "exception", "draft price", ""),
        ("draft, when it slips", "exception", "draft", ""),
        ("draft, when it slips badly", "ask", "draft", ""),
        ("draft, when it ran late", "ask", "draft", ""),
        ("draft + 2 days, when nobody has replied", "ask", "draft", ""),
        ("draft, when the subject needs a price", "ask", "draft price", ""),
        ("draft or price when it is late", "ask", "draft price", ""),
        ("draft, or price, when it is late", "ask", "draft price", ""),
        ("draft, or price when it is late", "ask unless draft", "draft price", ""),
        ("draft, and review or price when they object", "ask unless draft", "draft price", "review"),
        ("whichever step raised it", "on call", "", ""),
    ] {
        let plan = plan(&with_after(after, ""));
        let subject = phase(&plan, "subject");
        let read = match &subject.entry {
            Entry::Plain => "plain".to_owned(),
            Entry::Delayed(Duration { count, unit: Unit::Weeks }) => format!("{count} weeks"),
            Entry::Exception => "exception".to_owned(),
            Entry::Conditional { unasked_after } if unasked_after.is_empty() => "ask".to_owned(),
            Entry::Conditional { unasked_after } => format!("ask unless {}", names(&plan, unasked_after)),
            Entry::OnCall => "on call".to_owned(),
            other => panic!("{other:?}"),
        } + if subject.plus_join { " +" } else { "" };
        let waited: Vec<_> = subject
            .waits
            .iter()
            .map(|wait| format!("{}{}", plan[wait.phase].name, ["", "?"][usize::from(wait.optional)]))
            .collect();
        let returning: Vec<_> = plan.edges.iter().filter_map(|edge| edge.from).collect();
        assert_eq!((&*read, &*waited.join(" "), &*names(&plan, &returning)), (kind, waits, returns), "{after}");
        assert_eq!(subject.after_trigger, after.starts_with("trigger"), "{after}");
    }
}

#[test]
fn a_slip_in_after_is_never_prose() {
    for (after, code) in [
        ("drfat", "unknown-phase"),
        ("triger", "unknown-phase"),
        ("draft + nothing", "unknown-phase"),
        ("draft or prize, whichever could not finish", "unknown-phase"),
        ("legal-chek, when it fails", "unknown-phase"),
        ("draft, when legal-chek fails", "possible-slip"),
        ("draft price", "bad-after"),
        ("draft & price", "bad-after"),
        ("draft / price", "bad-after"),
        ("draft,", "bad-after"),
        ("+ draft", "bad-after"),
        ("draft + 2 days + price", "bad-after"),
        ("draft + 2 dys", "bad-time"),
        ("draft, when it is late\n    by 3 days", "missing-colon"),
        ("subject", "cycle"),
        ("draft + review", "cycle"),
        ("review, when it objects", "cycle"),
    ] {
        assert_eq!(codes(&with_after(after, "")), [code], "{after}");
    }
}

#[test]
fn needs_holds_waits_senders_and_embargoes_but_no_return_path() {
    let handoffs = "handoffs:\n  price -> subject: a price\n  review -> subject [notes]: notes\n  review -> draft: more\n\
                    deviations:\n  review -> draft [redo]: it is wrong\n";
    let plan = plan(&with_after("draft   not-before: 2 days after legal-check", handoffs));
    assert_eq!(names(&plan, &phase(&plan, "subject").needs), "draft legal-check price");
    let edges: Vec<_> =
        plan.edges.iter().map(|edge| (&*plan[edge.to].name, edge.key.as_deref(), edge.return_path)).collect();
    assert_eq!(edges, [("draft", Some("redo"), true), ("subject", Some("notes"), true)]);

    let plan = crate::support::plan(&with_after("draft   not-before: 2 days before review", ""));
    assert_eq!(names(&plan, &phase(&plan, "subject").needs), "draft");
}

#[test]
fn waiting_in_a_ring_by_any_means_is_a_deadlock() {
    for (after, rest) in [
        ("draft", "handoffs:\n  price -> draft: one\n  subject -> price: two\n"),
        ("draft", "handoffs:\n  draft -> draft: itself\n"),
        ("draft   not-before: the date set in review", ""),
    ] {
        assert_eq!(codes(&with_after(after, rest)), ["deadlock"], "{after} {rest}");
    }
}

#[test]
fn a_receiver_is_a_destination_only_when_it_is_plainly_prose() {
    let with = |route: &str| with_after("draft", &format!("handoffs:\n  {route}\n"));
    for receiver in ["the review board", "review board", "the sales/marketing team", "ops@example.com", "Finance"] {
        let plan = plan(&with(&format!("price -> {receiver}: it")));
        assert_eq!((plan.handoffs[0].destination.as_deref(), plan.handoffs[0].to.len()), (Some(receiver), 0));
    }
    for (route, code) in [
        ("price -> reveiw: it", "unknown-phase"),
        ("price -> Review: it", "unknown-phase"),
        ("price -> legal check: it", "unknown-phase"),
        ("price -> finance: it", "unknown-phase"),
        ("trigger -> price: it", "unknown-phase"),
        ("the buyer -> price: it", "unknown-phase"),
        ("price -> review the list", "missing-colon"),
        ("subject -> review the list: all of it", "missing-colon"),
        ("price -> review, subject: it", "unclear-route"),
        ("price draft -> review: it", "unclear-route"),
        ("price -> review [key: it", "unreadable-entry"),
    ] {
        assert_eq!(codes(&with(route)), [code], "{route}");
    }
}

#[test]
fn a_limit_is_a_final_whole_number() {
    let with = |ending: &str| with_after("draft", &format!("deviations:\n  review -> draft: too long{ending}\n"));
    for ending in ["   limit: 3", ", limit: 3", "\n    limit:\n    3", " (limit: 3)"] {
        let edge = plan(&with(ending)).edges.remove(0);
        assert_eq!((edge.limit, &*edge.words), (Some(3), "too long"), "{ending}");
    }
    for (ending, code) in [
        (" limit: two", "bad-limit"),
        (" limit: -1", "bad-limit"),
        (" limit: 99999999999", "bad-limit"),
        (" limit: 2 and then stop", "bad-limit"),
        (" limt: 2", "unknown-key"),
        (" limit 2", "missing-colon"),
        ("\nlimit: 2", "misaligned-line"),
    ] {
        assert_eq!(codes(&with(ending)), [code], "{ending}");
    }
}

#[test]
fn listing_order_leaves_no_trace() {
    let text = valid("recall-a-batch.process.txt");
    let (start, end) = (text.find("\n  trace-batch ").unwrap(), text.find("\nrun-scoped:").unwrap());
    let lines: Vec<_> = text[start + 1..end].lines().collect();
    let mut entries: Vec<_> = lines.chunk_by(|_, next| next.starts_with("   ")).map(|entry| entry.join("\n")).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..50 {
        random.shuffle(&mut entries);
        assert_eq!(plan(&format!("{}\n{}{}", &text[..start], entries.join("\n"), &text[end..])), plan(&text));
    }
}

#[test]
fn return_paths_agree_with_a_plain_search_of_random_graphs() {
    const PHASES: usize = 200;
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..5 {
        let (mut lines, mut earlier) = (vec![phase_line("p0", "trigger")], vec![[false; PHASES]; PHASES]);
        for index in 1..PHASES {
            let waits = [random.usize(..index), random.usize(index.saturating_sub(9)..index)];
            lines.push(phase_line(&format!("p{index}"), &format!("p{} + p{}", waits[0], waits[1])));
            earlier[index] =
                std::array::from_fn(|other| waits.iter().any(|&wait| wait == other || earlier[wait][other]));
        }
        random.shuffle(&mut lines);
        let pairs: Vec<_> = (0..600)
            .map(|_| (random.usize(..PHASES), random.usize(..PHASES)))
            .filter(|&(from, to)| from < to || earlier[from][to])
            .collect();
        let handoffs: String = pairs.iter().map(|(from, to)| format!("  p{from} -> p{to}: it\n")).collect();
        let plan = plan(&document(&format!("{}handoffs:\n{handoffs}", lines.concat())));
        let number = |id: PhaseId| plan[id].name[1..].parse::<usize>().unwrap();
        let found: std::collections::BTreeSet<_> =
            plan.edges.iter().map(|edge| (number(edge.from.unwrap()), number(edge.to))).collect();
        assert_eq!(found, pairs.into_iter().filter(|(from, to)| from > to).collect());
        assert!(plan.ids().all(|id| plan[id].needs.iter().all(|&need| need < id)));
    }
}
