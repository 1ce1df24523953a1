//! Deadlines, embargoes, repeating phases and run-scoped lines.

use super::bench::{assert_has, run};

#[test]
fn a_missed_bound_is_recorded_once_and_extends_approves_and_skips_nothing() {
    let mut run = run("bounded-by: 2 hours\n a auto trigger | by: 1 hour\n sign never a | by: 1 hour");
    assert!(run.wait("59m").events("missed").is_empty());
    run.wait("2m").wait("2m").expect("a").deliver("a").wait("9000h").wait("1h").expect("sign approval gail");
    let missed: Vec<_> =
        run.events("missed").iter().map(|event| event["due"].as_str().unwrap()[11..16].to_owned()).collect();
    assert_eq!(missed, ["10:00", "11:00", "11:03"]);
    assert_eq!((run.events("due").len(), &run.events("delivered")[0]["late"]), (3, &true.into()));
}

#[test]
fn a_date_that_was_missed_is_not_missed_again_after_a_send_back() {
    let mut run = run("a auto trigger | by: 2031-05-01\n sign never a @olga\n deviations: sign -> a: wrong");
    run.deliver("a").say("olga", "sign", "changes: again").deliver("a");
    assert_eq!((run.events("missed").len(), &run.events("delivered")[1]["late"]), (1, &true.into()));
}

#[test]
fn a_deadline_may_count_from_a_moment_or_from_another_phase() {
    let mut run =
        run("a manual trigger | by: 1 day before the fair\n b manual trigger | by: 2 hours after c\n c manual trigger");
    run.wait("5h").say("gail", "c", "done: x").say("olga", "", "set the fair: 2031-05-09");
    let due: Vec<_> = run.events("due").iter().map(|event| event["time"].clone()).collect();
    assert_eq!(due, ["2031-05-05T16:00:00Z", "2031-05-08T23:59:59Z"]);
}

#[test]
fn a_silent_agent_times_out_after_six_hours_or_its_deadline_if_longer() {
    let mut run = run("a auto trigger @mailer | by: 1 hour\n b auto trigger @mailer | by: 2 days\n c manual trigger");
    run.wait("359m").expect("a, b, c work gail").wait("1m").expect("a failure olga, b, c work gail");
    run.wait("42h").expect("a failure olga, b failure olga, c work gail");
}

#[test]
fn a_delay_counts_from_the_last_phase_waited_on_and_skips_weekends_if_told_to() {
    let mut run = run("a manual trigger; b auto a + 2 working days");
    run.wait("96h").say("gail", "a", "done: on Friday").wait("95h").expect("b time").wait("1h").expect("b");
}

#[test]
fn an_embargo_waits_for_its_moment_to_be_set_and_follows_it_when_it_moves() {
    let mut run = run("a auto trigger | not-before: the launch");
    run.expect("a moment olga").refused("olga", "", "set the lunch: 2031-05-06");
    run.refused("olga", "", "set the launch: soon");
    run.say("olga", "", "set launch: 2031-05-06").say("olga", "", "set the launch: 2031-05-07 09:00");
    run.wait("47h").expect("a time").wait("1h").expect("a");
}

#[test]
fn setting_a_date_never_shortens_an_embargo_that_follows_a_phase() {
    let mut run = run("notice auto trigger; raise auto trigger | not-before: 2 days after notice");
    run.say("olga", "", "set notice: 2020-01-01")
        .deliver("notice")
        .wait("47h")
        .expect("raise time")
        .wait("1h")
        .expect("raise");
}

#[test]
fn a_forward_edge_does_not_lift_an_embargo() {
    let mut run = run("a auto trigger; b auto a | not-before: 2031-05-06\n deviations: a -> b [leak]: it leaked");
    run.say("olga", "", "leak: go").expect("b time").wait("15h").expect("b");
}

#[test]
fn a_line_opens_and_closes_with_its_phases_and_fires_missed_ticks_once() {
    let mut run = run("a manual trigger; b manual a; c manual b
        run-scoped: watch - harness: a report owner: bot every: 1 day from: b until: b");
    run.wait("48h").say("gail", "a", "done: x").wait("23h").expect("b work gail").wait("1h").deliver("watch");
    run.wait("200h").deliver("watch").expect("b work gail").say("gail", "b", "done: x").wait("99h");
    assert_eq!(run.expect("c work gail").sends("watch"), 2);
}

#[test]
fn a_line_with_no_cadence_works_at_its_opening_and_its_closing() {
    let mut run = run("a auto trigger\n run-scoped: watch - harness: spend owner: bot from: trigger until: run close");
    run.expect("a, watch").deliver("watch a").expect("watch").deliver("watch").expect("reached");
}

#[test]
fn a_line_works_on_each_event_and_waits_for_the_owner_to_end_it() {
    let mut run = run(
        "a auto trigger\n run-scoped: desk - harness: calls owner: bot on: a call from: trigger until: it goes quiet",
    );
    run.refused("ivan", "", "event: desk");
    run.say("olga", "", "event: desk: Ann rang").say("olga", "desk", "event: Bo rang").deliver("desk");
    assert_has(&run.work("desk").notes[0].content.words, "Bo rang");
    run.deliver("desk a").expect("end olga").say("olga", "", "end").expect("reached");
}

#[test]
fn a_line_closes_when_its_last_phase_is_cut_off_and_reopens_when_the_run_goes_back() {
    let mut run = run("a auto trigger; b auto a
        run-scoped: watch - harness: spend owner: bot from: trigger until: b
        deviations: any -> a [restart]: anew");
    run.deliver("watch").fail("a").say("olga", "a", "skip").expect("watch");
    run.say("olga", "a", "restart: go").expect("a, watch").deliver("watch a b").expect("watch");
}

#[test]
fn a_repeating_phase_releases_its_followers_once_and_has_a_deadline_each_time() {
    let mut run = run("count auto trigger | every: 1 day by: 1 hour\n b manual count
        run-scoped: watch - harness: calls owner: bot on: a call from: trigger until: count");
    run.deliver("count").expect("b work gail").wait("24h").wait("2h").deliver("count");
    run.say("olga", "", "event: watch").deliver("watch").say("gail", "b", "done: x").expect("reached");
    assert_eq!((run.events("due").len(), run.events("missed").len()), (2, 1));
}

#[test]
fn a_time_may_count_from_the_trigger_at_any_phase() {
    let mut run =
        run("a auto trigger\n b auto a | not-before: 2 hours after the trigger   by: 3 hours after the trigger");
    assert_eq!(run.wait("1h").deliver("a").wait("59m").sends("b"), 0);
    run.wait("1m").expect("b").wait("61m");
    assert_eq!(&run.events("missed")[0]["due"].as_str().unwrap()[11..16], "12:00");
    assert!(!run.status().not_enforced.iter().any(|line| line.contains("deadline")));
}
