//! What a trigger comes to.

use std::path::Path;

use agent_processes::engine::Reply;
use agent_processes::event::Content;
use agent_processes::plan::MediaType;
use agent_processes::runner::Opened;
use agent_processes::workspace::Document;

use super::bench::{Bench, assert_has, document, run};

fn refusal(sketch: &str) -> String {
    Bench::new(sketch).refused_start(|_| ())
}

#[test]
fn a_reference_process_or_a_document_with_no_owner_or_date_is_refused() {
    assert_has(&refusal("owner: <who>\n effective: <date>\n a auto trigger"), "reference process");
    for (line, code) in [("owner: olga\n", "owner"), ("effective: 2030-01-01\n", "effective")] {
        let mut bench = Bench::new("a auto trigger");
        bench.document =
            Document::of(Path::new("a.process.txt"), &document("t/a", "a auto trigger").replacen(line, "", 1));
        assert_has(&bench.refused_start(|_| ()), code);
    }
}

#[test]
fn an_open_blank_or_level_is_refused_and_never_filled_in() {
    assert_has(&refusal("a <level> trigger"), "blank");
    assert_has(&refusal("goal: <what is wanted>\n a auto trigger"), "blank");
}

#[test]
fn a_document_is_refused_before_its_effective_date() {
    assert_has(&refusal("effective: 2031-05-06\n a auto trigger"), "not effective until 2031-05-06");
    run("effective: 2031-05-05\n a auto trigger").expect("a");
}

#[test]
fn a_missing_required_item_or_an_unknown_one_is_refused() {
    let mut bench =
        Bench::new("carries: topic - what about, required\n carries: reader - who for, optional\n a auto trigger");
    let item = |key: &str| (key.to_owned(), Content::words("tides"));
    assert_has(&bench.refused_start(|_| ()), "required item `topic`");
    assert_has(&bench.refused_start(|trigger| trigger.carried = vec![item("topic"), item("tone")]), "no item `tone`");
    bench.trigger("ivan", |trigger| (trigger.carried, trigger.content) = (vec![item("topic")], Content::words("soon")));
    assert_eq!(bench.work("a").start.content.words, "soon");
    assert_has(&bench.record(), "carried: topic = tides\ncarried: reader - not given");
}

#[test]
fn an_owner_who_is_nobody_is_refused_when_a_person_is_needed() {
    for (owner, phase) in
        [("nobody", "a never trigger"), ("bot", "a supervised trigger"), ("nobody", "a auto trigger, when it rains")]
    {
        assert_has(&refusal(&format!("owner: {owner}\n {phase}")), "is no person in the workspace");
    }
    run("owner: nobody\n a auto trigger").deliver("a").expect("reached");
}

#[test]
fn a_holder_that_cannot_take_its_handoff_is_refused() {
    let mut bench =
        Bench::new("a auto trigger; b auto a @spare\n handoffs: a -> b: a picture\n types: a -> b: image/png");
    bench.desk.directory_mut().agents.get_mut("spare").unwrap().accepts = vec![MediaType("text/*".into())];
    assert_has(&bench.refused_start(|_| ()), "spare takes text/*");
}

#[test]
fn a_run_keeps_the_document_that_it_started_with() {
    let mut run = run("a auto trigger; sign never a");
    let first = run.run;
    let recorded = run.lines(first);
    run.document = Document::of(Path::new("main.process.txt"), &document("t/main", "a auto trigger; sign auto a"));
    let work = run.work("a").clone();
    run.start();
    run.reload();
    run.run = first;
    run.reply_to(&work, Reply::Delivered(Content::words("done")));
    assert!(run.expect("sign approval gail").lines(first).starts_with(&recorded));
}

#[test]
fn what_is_not_enforced_is_listed_in_the_reply_and_the_record() {
    let mut run = run("concurrency: runs may overlap - up to six live at once
        a auto trigger | by: the launch
        b auto trigger | by: 2 days before a
        bindings: systems: the ledger (write)
        policy: be kind");
    let listed = run.status().not_enforced.join("\n");
    for line in ["policy: be kind", "systems: the ledger", "up to six", "a's deadline", "b's deadline"] {
        assert_has(&listed, line);
        assert_has(&run.record(), line);
    }
}

#[test]
fn clashing_runs_are_queued_and_admitted_in_order() {
    let mut bench = Bench::new("concurrency: one run at a time\n a auto trigger");
    let [first, second, third, fourth] = [(); 4].map(|()| bench.start());
    assert_has(&bench.expect("queued").record(), &format!("behind: run {first}"));
    bench.run = second;
    bench.say("ivan", "", "stop");
    assert_eq!(bench.sent.len(), 1);
    assert_eq!(bench.deliver("a").work("a").run, third);
    assert_eq!(bench.deliver("a").work("a").run, fourth);
}

#[test]
fn runs_clash_only_over_the_same_subject() {
    let mut bench = Bench::new("concurrency: one run per account\n a auto trigger");
    let cases = [(Some("x"), "", "a"), (Some("y"), "", "a"), (Some("x"), "other", "queued")];
    for (subject, words, state) in
        cases.into_iter().chain([(None, "z", "a"), (None, "z", "queued"), (None, "", "a"), (None, "", "a")])
    {
        bench.trigger("ivan", |trigger| {
            (trigger.subject, trigger.content) = (subject.map(Into::into), Content::words(words))
        });
        bench.expect(state);
    }
}

#[test]
fn a_clash_is_refused_where_the_line_says_so() {
    let mut bench = Bench::new("concurrency: one run at a time, and a second is refused\n a auto trigger");
    bench.start();
    assert_has(&bench.refused_start(|_| ()), "run 1 is in flight");
}

#[test]
fn a_joined_trigger_reaches_holders_only_if_the_gate_is_shown_it() {
    let mut run =
        run("concurrency: one run at a time, and a second joins it\n a auto trigger; sign never a; b auto sign");
    let first = Opened::Joined(run.run);
    assert_eq!(run.trigger("hugo", |trigger| trigger.content = Content::words("in time")), first);
    assert!(run.deliver("a").ask("sign").materials.iter().any(|material| material.words == "in time"));
    assert_eq!(run.trigger("hugo", |trigger| trigger.content = Content::words("too late")), first);
    assert_eq!(run.say("gail", "sign", "yes").work("b").joined, [("hugo".into(), Content::words("in time"))]);
    assert_has(&run.record(), "too late");
}
