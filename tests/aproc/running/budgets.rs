//! Money, and the allowance of sends.

use super::bench::{Bench, assert_has, crash, run};

pub fn with_budget(mut bench: Bench, by: &str, budget: &str) -> Bench {
    bench.trigger(by, |trigger| trigger.budget = budget.parse().ok());
    bench
}

#[test]
fn priced_work_is_sent_only_within_the_owners_budget_counting_retries() {
    let mut run =
        with_budget(Bench::new("a auto trigger @paid; b auto trigger @paid; c auto a @paid"), "olga", "1.20 USD");
    run.reply("a", crash()).wait("1s").deliver("a b").expect("c holder olga");
    assert_has(&run.ask("c").question, "0.00 USD is left");
    for budget in ["budget: 1 USD", "budget: 9 EUR"] {
        assert_has(&run.refused("olga", "", budget), "already committed 1.20 USD");
    }
    run.say("olga", "", "budget: 1.59 USD").expect("c holder olga").say("olga", "", "budget: 1.60 USD").expect("c");
}

#[test]
fn with_no_budget_from_the_owner_only_free_or_agreed_work_is_sent() {
    let sketch = "a auto trigger @paid; b auto trigger";
    let mut run = with_budget(Bench::new(sketch), "ivan", "9 USD");
    assert_eq!(run.expect("a holder olga, b").work("b").budget_left, None);
    assert_has(&run.status().notes.join("\n"), "only the owner gives one");

    let mut bench = Bench::new(sketch);
    bench.desk.directory_mut().agents.get_mut("paid").unwrap().agreed = true;
    bench.start();
    assert_eq!(bench.expect("a, b").status().committed, None);
}

#[test]
fn every_commitment_is_listed_even_for_work_that_failed_or_was_withdrawn() {
    let sketch = "a auto trigger @paid; b auto a @mailer\n deviations: b -> a [redo]: wrong";
    let mut run = with_budget(Bench::new(sketch), "olga", "5 USD");
    run.reply("a", crash()).wait("1s").deliver("a").say("olga", "", "redo: again").say("olga", "", "stop");
    let commitments = run.desk.audit(run.run).unwrap().history().commitments;
    assert_eq!(commitments.iter().map(|sent| &*sent.to).collect::<Vec<_>>(), ["paid", "paid", "mailer", "paid"]);
    assert_eq!(run.say("olga", "", "what did you commit").status().committed, "1.20 USD".parse().ok());
}

#[test]
fn the_allowance_of_sends_survives_a_restart_and_is_the_owners_to_deal_with() {
    let mut run = run("a auto trigger; b auto a; c auto b; fix auto c, when it slips");
    run.desk.directory_mut().settings.allowance = 2;
    run.deliver("a").reload();
    assert_has(&run.deliver("b").expect("c failure olga").ask("c").question, "made its 2 sends");
    run.desk.directory_mut().settings.allowance = 3;
    run.say("olga", "c", "send again").deliver("c").expect("reached");
}
