//! The line between a real runner and its holders.

mod slots;

use std::sync::Arc;

use agent_processes::engine::{Input, Message, Reply, Trigger};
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

async fn time_out(runner: &Runner, work: &Work) {
    let (run, phase, job) = (work.run, work.phase_id, work.job.job);
    let late = move || Input::Reply { phase, job, reply: Reply::timed_out("bot", jiff::SignedDuration::ZERO) };
    runner.call(move |desk| desk.give(run, late(), None)).await.unwrap();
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
    time_out(&runner, &first.work).await;
    first.recall.fired().await;
    assert!(!first.recall.is_for_good());
    let second = turns.recv().await.unwrap();
    assert_eq!(second.handle.as_deref(), Some("task-7"));
    second.deliver();
    assert_eq!(runner.rest(run).await.unwrap().goal_reached, Some(true));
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
