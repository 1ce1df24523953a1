//! The line between a real runner and its holders.

use std::sync::Arc;

use agent_processes::engine::{Message, Reply, Trigger};
use agent_processes::event::{Content, Identified, RunId, Sender};
use agent_processes::holder::{Holder, Holders, InProcess, Recall, Turn, Work};
use agent_processes::runner::{Desk, RunState, Runner, Setup, Status};
use agent_processes::store::Keys;
use agent_processes::workspace::{Document, Library, Workspace};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::oneshot;

use crate::site::{Site, agent, phase, waits};

/// A turn that the test plays.
struct Played {
    work: Work,
    recall: Recall,
    handle: Option<String>,
    reply: oneshot::Sender<Reply>,
}

#[derive(Clone)]
struct Puppet(UnboundedSender<Played>);

impl Puppet {
    fn play(&self, work: Work, handle: Option<String>, mut recall: Recall) -> Turn<'_> {
        let (reply, replied) = oneshot::channel();
        _ = self.0.send(Played { work, recall: recall.clone(), handle, reply });
        Box::pin(async move {
            tokio::select! {
                Ok(reply) = replied => reply,
                () = recall.fired() => Reply::panicked("recalled"),
            }
        })
    }
}

impl Holder for Puppet {
    fn work(&self, work: Work, recall: Recall) -> Turn<'_> {
        self.play(work, None, recall)
    }

    fn read_back(&self, work: Work, handle: String, recall: Recall) -> Turn<'_> {
        self.play(work, Some(handle), recall)
    }
}

impl Played {
    fn deliver(self) {
        self.reply.send(Reply::Delivered(Content::words("done"))).unwrap();
    }
}

fn site(phases: &[&str], settings: &str) -> Site {
    let body: String = phases.iter().map(|name| phase(name, "bot", "autonomous", "trigger")).collect();
    Site::new(&body, &agent("bot", "false", settings))
}

fn setup(site: &Site, bot: Option<impl Holder + 'static>) -> Setup {
    let workspace = Workspace::find(site.root()).unwrap();
    let mut holders = Holders::of(&workspace, &workspace.state_folder());
    bot.into_iter().for_each(|bot| holders.add("bot", bot));
    let (library, keys) = (Library::new(workspace.root.clone()), Keys::read(&workspace.state_folder()).unwrap());
    Setup { workspace, library, keys, holders }
}

pub fn spawn(site: &Site, bot: Option<impl Holder + 'static>) -> Runner {
    let Setup { workspace, holders, .. } = setup(site, bot);
    Runner::spawn(Desk::open(&workspace).unwrap(), holders, None)
}

fn with_puppet(site: &Site) -> (Runner, UnboundedReceiver<Played>) {
    let (turns, played) = unbounded_channel();
    (spawn(site, Some(Puppet(turns))), played)
}

fn dana() -> Sender {
    Sender { name: "dana".into(), identified: Identified::Library }
}

pub async fn start(site: &Site, runner: &Runner) -> RunId {
    let document = Arc::new(Document::read(&site.path("p.process.txt")).unwrap());
    runner.start(document, Trigger::new(dana())).await.unwrap().run()
}

async fn say(runner: &Runner, text: &str) {
    let (phase, ask, pieces, written) = (None, None, Vec::new(), jiff::Timestamp::now());
    let message = Message { by: dana(), text: text.into(), phase, ask, pieces, written };
    runner.send(RunId(1), message).await.unwrap().heard.unwrap();
}

async fn status_once(runner: &Runner, holds: impl Fn(&Status) -> bool) -> Status {
    for _ in 0..6000 {
        let status = runner.call(|desk| desk.status(RunId(1))).await.unwrap();
        if holds(&status) {
            return status;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    panic!("the run never came to that");
}

fn queued(status: &Status) -> usize {
    status.notes.iter().filter(|note| note.contains("waits for a free slot")).count()
}

#[tokio::test]
async fn permissions_are_put_one_at_a_time_and_answered_from_another_process() {
    let site = site(&["a"], "");
    let asker = |work: Work| async move {
        let answers = tokio::join!(work.line.permit("write".into()), work.line.permit("delete".into()));
        Reply::Delivered(Content::words(format!("{answers:?}")))
    };
    let runner = spawn(&site, Some(InProcess(asker)));
    let run = start(&site, &runner).await;
    let rested = runner.rest(run).await.unwrap();
    assert_eq!((rested.state, rested.waiting.len(), rested.working.len()), (RunState::Waiting, 1, 1));
    assert_eq!(waits(&site.expect(3, &["status", "1"])), ["a dana permission"]);
    site.expect(3, &["send", "1", "allow", "--ask", "1.1", "--as", "dana"]);
    status_once(&runner, |status| status.waiting.iter().any(|ask| ask.question.ends_with("delete"))).await;
    site.expect(3, &["send", "1", "deny", "--ask", "1.2", "--as", "dana"]);
    runner.idle().await.unwrap();
    assert_eq!(runner.rest(run).await.unwrap().result[0].words, "(true, false)");
    site.expect(0, &["verify", "1"]);
}

#[tokio::test]
async fn a_permission_is_withdrawn_when_its_holder_stops_waiting_and_denied_when_its_job_ends() {
    let site = site(&["a"], "");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let turn = turns.recv().await.unwrap();
    tokio::select! {
        _ = turn.work.line.permit("one".into()) => panic!("nobody answered"),
        status = runner.rest(run) => assert_eq!(status.unwrap().waiting.len(), 1),
    }
    assert!(runner.call(move |desk| desk.status(run)).await.unwrap().waiting.is_empty());
    let interrupting = async {
        runner.rest(run).await.unwrap();
        say(&runner, "interrupt").await;
    };
    assert!(!tokio::join!(turn.work.line.permit("two".into()), interrupting).0);
    assert!(turn.recall.is_for_good());
}

#[tokio::test]
async fn steers_reach_a_holder_that_listens_once_each_from_any_process() {
    let site = site(&["a"], "");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let turn = turns.recv().await.unwrap();
    say(&runner, "steer: one").await;
    assert_eq!(turn.work.line.steer().await.words, "one");
    turn.work.line.steered().await;
    site.say(3, "dana", "a", "steer: two");
    assert_eq!(turn.work.line.steer().await.words, "two");
    turn.deliver();
    assert!(runner.rest(run).await.unwrap().notes.concat().contains("before a steer reached it"));
    assert_eq!(site.events("1", "steer-unheard").iter().map(|event| &event["words"]).collect::<Vec<_>>(), ["two"]);
}

#[tokio::test]
async fn the_next_runner_reads_a_job_back_and_does_not_send_it() {
    let site = site(&["a"], "");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let first = turns.recv().await.unwrap();
    first.work.line.keep("task-7".into()).await;
    runner.stop().await;
    assert!(first.recall.has_fired() && !first.recall.is_for_good());

    let (runner, mut turns) = with_puppet(&site);
    runner.carry_on(run).await.unwrap();
    let second = turns.recv().await.unwrap();
    assert_eq!(second.handle.as_deref(), Some("task-7"));
    second.reply.send(Reply::Delivered(Content::words("it had finished"))).unwrap();
    assert_eq!(runner.rest(run).await.unwrap().result[0].words, "it had finished");
    assert_eq!(site.events("1", "sent").len(), 1);
}

#[tokio::test]
async fn a_job_that_times_out_is_let_go_and_then_read_back() {
    let site = site(&["a"], "");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let mut first = turns.recv().await.unwrap();
    first.work.line.keep("task-7".into()).await;
    let (phase, job) = (first.work.phase_id, first.work.job.job);
    let reply = Reply::timed_out("bot", jiff::SignedDuration::ZERO);
    let late = move || agent_processes::engine::Input::Reply { phase, job, reply: reply.clone() };
    runner.call(move |desk| desk.give(run, late(), None)).await.unwrap();
    first.recall.fired().await;
    assert!(!first.recall.is_for_good());
    let second = turns.recv().await.unwrap();
    assert_eq!(second.handle.as_deref(), Some("task-7"));
    second.deliver();
    assert_eq!(runner.rest(run).await.unwrap().goal_reached, Some(true));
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
        let (phase, job) = (first.work.phase_id, first.work.job.job);
        if mishap == "fails" {
            first.reply.send(Reply::panicked("cut")).unwrap();
        } else if mishap == "times out" {
            let reply = Reply::timed_out("bot", jiff::SignedDuration::ZERO);
            let late = move || agent_processes::engine::Input::Reply { phase, job, reply: reply.clone() };
            runner.call(move |desk| desk.give(run, late(), None)).await.unwrap();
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
async fn a_runner_that_stops_withdraws_its_requests_for_permission() {
    let site = site(&["a"], "");
    let asker = |work: Work| async move { Reply::panicked(work.line.permit("write".into()).await) };
    let runner = spawn(&site, Some(InProcess(asker)));
    assert_eq!(runner.rest(start(&site, &runner).await).await.unwrap().waiting.len(), 1);
    runner.stop().await;
    assert_eq!(site.events("1", "ask-dropped").len(), 1);
    assert!(!site.aproc(&["inbox", "--as", "dana"]).stdout.contains("permission"));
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

#[tokio::test]
async fn a_commands_standard_error_is_its_progress_and_a_split_credential_does_not_show() {
    let script = r#"printf 'caf\303' >&2; sleep 0.1; printf '\251 ghp_aB3dE6gH9j' >&2; sleep 0.1
printf 'K2mN5pQ8sT1vW4yZ7c found\n' >&2; until [ -e go ]; do sleep 0.02; done; printf 'last' >&2; echo done"#;
    let site = Site::new(&phase("a", "bot", "autonomous", "trigger"), &agent("bot", script, ""));
    let runner = spawn(&site, None::<Puppet>);
    let mut live = runner.progress().subscribe();
    let (run, mut shown) = (start(&site, &runner).await, String::new());
    while !shown.ends_with('\n') {
        shown += &live.recv().await.unwrap().text;
    }
    assert_eq!(shown, "café [credential removed] found\n");
    assert_eq!(runner.progress().so_far(run)[0].text, shown);
    site.write("go", "");
    runner.rest(run).await.unwrap();
    assert_eq!(live.recv().await.unwrap().text, "last");
    assert!(runner.progress().so_far(run).is_empty());
    assert!(!site.aproc(&["record", "1"]).stdout.contains("café"));
}

#[tokio::test]
async fn only_the_end_of_a_jobs_progress_is_kept() {
    let site = site(&["a"], "");
    let (runner, mut turns) = with_puppet(&site);
    let run = start(&site, &runner).await;
    let turn = turns.recv().await.unwrap();
    (0..5000).for_each(|count| turn.work.line.progress(&format!("é line {count}\n")));
    let tail = runner.progress().so_far(run).remove(0).text;
    assert!(tail.len() <= 16 << 10 && tail.ends_with("é line 4999\n"));
}

#[test]
fn a_command_never_inherits_the_way_to_a_server() {
    let site = Site::new(&phase("a", "bot", "autonomous", "trigger"), &agent("bot", "env > seen; echo done", ""));
    let mut command = crate::support::program();
    command.current_dir(site.root()).args(["run", "p.process.txt", "--as", "ivan"]);
    let output = command.env("APROC_TOKEN", "mine").env("APROC_TOKEN_FILE", "mine").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    assert!(site.read("seen").contains("APROC_RUN=1") && !site.read("seen").contains("APROC_TOKEN"));
}
