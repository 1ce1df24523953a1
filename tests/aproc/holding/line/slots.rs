//! Jobs that wait for a slot.

use agent_processes::engine::Reply;
use agent_processes::event::RunId;
use agent_processes::runner::Status;
use tokio::sync::mpsc::unbounded_channel;

use super::{Puppet, say, setup, site, spawn, start, status_once, time_out, with_puppet};
use crate::site::{phase, waits};

fn queued(status: &Status) -> usize {
    status.notes.iter().filter(|note| note.contains("waits for a free slot")).count()
}

#[tokio::test]
async fn jobs_wait_for_their_agents_slots_across_a_change_of_the_bound() {
    let site = site(&["a", "b", "c", "d"], "max-jobs = 2");
    let (sender, mut turns) = unbounded_channel();
    let runner = spawn(&site, Some(Puppet(sender.clone())));
    let run = start(&site, &runner).await;
    let (first, second) = (turns.recv().await.unwrap(), turns.recv().await.unwrap());
    status_once(&runner, |status| queued(status) == 2).await;

    site.edit("aproc.toml", "max-jobs = 2", "max-jobs = 1");
    runner.reconfigure(setup(&site, Some(Puppet(sender.clone())))).await.unwrap();
    first.deliver();
    assert_eq!(queued(&status_once(&runner, |status| status.working.len() == 3).await), 2);
    assert!(turns.is_empty());
    second.deliver();
    let third = turns.recv().await.unwrap();
    assert_eq!(queued(&status_once(&runner, |status| status.working.len() == 2).await), 1);

    site.edit("aproc.toml", "max-jobs = 1", "max-jobs = 3");
    runner.reconfigure(setup(&site, Some(Puppet(sender)))).await.unwrap();
    turns.recv().await.unwrap().deliver();
    third.deliver();
    assert_eq!(runner.rest(run).await.unwrap().goal_reached, Some(true));
}

#[tokio::test]
async fn a_job_that_never_had_a_slot_is_not_in_doubt_after_a_clean_stop() {
    let site = site(&["a", "b"], "[run]\nmax-jobs = 1");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let _started = turns.recv().await.unwrap();
    runner.stop().await;

    let (runner, mut turns) = with_puppet(&site);
    runner.carry_on(run).await.unwrap();
    let taken_over = turns.recv().await.unwrap();
    assert_eq!((&*taken_over.work.phase().name, &taken_over.handle), ("b", &None));
    taken_over.deliver();
    runner.idle().await.unwrap();
    assert_eq!(waits(&site.expect(3, &["status", "1"])), ["a dana failure"]);
    assert_eq!(site.events("1", "sent").len(), 2);
}

#[tokio::test]
async fn a_job_that_waits_starts_with_its_steers_and_at_the_holder_that_its_agent_then_has() {
    let site = site(&["a", "b", "c"], "max-jobs = 1");
    let (runner, mut old) = with_puppet(&site);
    start(&site, &runner).await;
    let first = old.recv().await.unwrap();
    say(&runner, "run 1 phase b: steer: the new price").await;
    first.deliver();
    let second = old.recv().await.unwrap();
    assert_eq!((&*second.work.phase().name, &*second.work.notes[0].content.words), ("b", "the new price"));
    assert_eq!(site.events("1", "job-begun")[0]["key"], second.work.job.key);
    assert_ne!(site.events("1", "sent")[1]["key"], second.work.job.key);
    say(&runner, "run 1 phase b: steer: later").await;
    assert_eq!(second.work.line.steer().await.words, "later");

    let (sender, mut new) = unbounded_channel();
    runner.reconfigure(setup(&site, Some(Puppet(sender)))).await.unwrap();
    second.deliver();
    new.recv().await.unwrap().deliver();
    assert_eq!(runner.rest(RunId(1)).await.unwrap().goal_reached, Some(true));
    assert!(old.is_empty() && site.events("1", "sent").len() == 3);
}

#[tokio::test]
async fn an_agent_that_is_removed_is_not_given_the_work_that_waited_for_it() {
    let site = site(&["a", "b"], "max-jobs = 1");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let first = turns.recv().await.unwrap();
    site.edit("aproc.toml", "agents.bot", "agents.other");
    runner.reconfigure(setup(&site, None::<Puppet>)).await.unwrap();
    first.deliver();
    runner.rest(run).await.unwrap();
    assert!(turns.is_empty());
    assert_eq!(waits(&site.expect(3, &["status", "1"])), ["b dana holder"]);
}

#[tokio::test]
async fn a_job_that_is_read_back_keeps_its_slot() {
    for mishap in ["fails", "times out", "loses its runner"] {
        let site = site(&["a", "b"], "max-jobs = 1");
        let (mut runner, mut turns) = with_puppet(&site);
        let run = start(&site, &runner).await;
        let first = turns.recv().await.unwrap();
        first.work.line.keep("task-7".into()).await;
        if mishap == "fails" {
            first.reply.send(Reply::panicked("cut")).unwrap();
        } else if mishap == "times out" {
            time_out(&runner, &first.work).await;
        } else {
            runner.stop().await;
            (runner, turns) = with_puppet(&site);
            runner.carry_on(run).await.unwrap();
        }
        let read_back = turns.recv().await.unwrap();
        assert_eq!(read_back.handle.as_deref(), Some("task-7"), "{mishap}");
        status_once(&runner, |status| queued(status) == 1).await;
        assert!(turns.is_empty());
        read_back.deliver();
        turns.recv().await.unwrap().deliver();
        assert_eq!(runner.rest(run).await.unwrap().goal_reached, Some(true));
    }
}

#[tokio::test]
async fn a_runner_that_drains_finishes_what_is_at_work_and_leaves_the_rest_in_no_doubt() {
    let site = site(&["a", "b"], "max-jobs = 1");
    site.edit("p.process.txt", "  b -", &(phase("c", "bot", "autonomous", "a") + "  b -"));
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let at_work = turns.recv().await.unwrap();
    let finishing = async {
        runner.call(|_| Ok(())).await.unwrap();
        at_work.deliver();
    };
    tokio::join!(biased; runner.drain(), finishing).0.unwrap();
    runner.stop().await;
    assert!(turns.is_empty());

    let (runner, mut turns) = with_puppet(&site);
    runner.carry_on(run).await.unwrap();
    for _ in ["b", "c"] {
        turns.recv().await.unwrap().deliver();
    }
    assert_eq!(runner.rest(run).await.unwrap().goal_reached, Some(true));
    assert_eq!(site.events("1", "sent").len(), 3);
}
