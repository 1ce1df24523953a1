//! One ask: all that its person needs in order to decide, and their answer.

use askama::Template;
use axum::http::StatusCode;
use axum::response::Response;
use jiff::Timestamp;

use super::answers::{Blank, Button};
use super::changes::Changes;
use super::controls::Draft;
use super::frame::{Frame, page_with};
use super::guard::{Posted, Visit};
use super::material::{Material, Reader, handed};
use super::text::{Notice, Tag, Tone, capital, gist, heading, sentence, time, title};
use super::{review, speak, timeline};
use crate::event::{AskKind, Content, Event, Fact, RunId};
use crate::runner::{AskRef, Begun, MaterialView, Waiting, WaitingFor};
use crate::serve::api::given::InPath;
use crate::service::forms::{Entries, Problem};
use crate::service::{AskView, Error, Say};

const MOVED: &str = "This has moved to someone else, who now holds the role.";

#[derive(Template)]
#[template(path = "ask.html")]
struct AskPage {
    frame: Frame,
    id: AskRef,
    run: RunId,
    process: String,
    question: Option<Question>,
    /// Why it cannot be answered, or need not be.
    standing: Option<Notice>,
    changes: Option<Changes>,
    materials: Vec<Material>,
    earlier: Vec<Material>,
    /// Empty unless the reader may answer.
    buttons: Vec<Button>,
    draft: Draft,
}

struct Question {
    heading: String,
    kind: AskKind,
    gist: String,
    on: String,
    since: Timestamp,
    due: Option<Timestamp>,
}

impl Question {
    fn new(phase: Option<&str>, kind: AskKind, question: &str, on: String, since: Timestamp) -> Self {
        Self { heading: heading(phase, &kind), kind, gist: gist(question, phase, &kind), on, since, due: None }
    }
}

impl AskPage {
    fn heading(&self) -> &str {
        self.question.as_ref().map_or("An earlier question", |question| &question.heading)
    }

    fn is(&self, kind: AskKind) -> bool {
        self.question.as_ref().is_some_and(|question| question.kind == kind)
    }

    fn takes_words(&self) -> bool {
        self.buttons.iter().any(Button::takes_words)
    }

    fn takes_files(&self) -> bool {
        self.buttons.iter().any(Button::takes_files)
    }

    fn words_hint(&self) -> String {
        if self.is(AskKind::Approval) {
            return "Needed for every answer but “Approve”. Words with an approval are passed on, and set no condition.".into();
        }
        let needing = self.buttons.iter().filter(|button| button.blank == Blank::Words { needed: true });
        match needing.map(|button| format!("“{}”", button.label)).collect::<Vec<_>>().join(", ") {
            none if none.is_empty() => "They go into the record with your answer.".into(),
            labels => format!("Needed for {labels}."),
        }
    }

    /// Adds what comes with an open ask.
    fn furnish(&mut self, view: &AskView, waiting: &Waiting, mut reader: Reader) {
        let is_this = |event: &Event| matches!(&event.fact, Fact::Asked(ask) if ask.ask == self.id.number);
        let asked = view.upstream.iter().position(is_this).unwrap_or(view.upstream.len());
        let (phase, delivered) = (waiting.phase.as_deref(), review::deliveries(&view.upstream));
        if self.is(AskKind::Approval) || self.is(AskKind::Work) {
            let sent_back = phase.and_then(|phase| review::send_back(&view.upstream[..asked], phase));
            let changes = sent_back.map(|sent_back| Changes::of(&sent_back, &delivered, &mut reader));
            // Whoever is to do the work again has changed nothing yet.
            self.changes = changes.filter(|changes| self.is(AskKind::Approval) || !changes.phases.is_empty());
        }
        self.materials = waiting.materials.iter().map(|material| reader.material(material)).collect();
        let is_new = |content: &Content| !waiting.materials.iter().any(|material| shows(material, content));
        for event in &view.upstream {
            match (&event.fact, &mut self.question) {
                (Fact::Started(start), _) => {
                    let items = handed(start).filter(|(_, content)| is_new(content));
                    self.earlier.extend(items.map(|(label, content)| reader.content(label, content)));
                }
                (Fact::Due { time }, Some(question)) if event.phase.as_deref() == phase => question.due = Some(*time),
                _ => {}
            }
        }
        let others = delivered.iter().filter(|work| is_new(&work.content));
        self.earlier.extend(others.map(|work| reader.delivered(title(&work.phase), work)));
    }
}

fn shows(material: &MaterialView, Content { words, pieces }: &Content) -> bool {
    material.words == *words
        && material.pieces.iter().map(|piece| piece.digest).eq(pieces.iter().map(|piece| piece.digest))
}

fn buttons(view: &AskView) -> Vec<Button> {
    let Some(Waiting { what: WaitingFor::Ask(kind), choices, .. }) = view.waiting.as_ref().filter(|_| view.is_mine)
    else {
        return Vec::new();
    };
    choices.iter().filter_map(|choice| Button::new(*kind, &choice.say, &choice.effect)).collect()
}

async fn draw(visit: &Visit, id: AskRef, status: StatusCode, draft: Draft) -> Result<Response, Error> {
    let (service, caller) = (&visit.app.service, &visit.caller);
    let view = service.ask(caller, id).await?;
    let mut page = AskPage {
        frame: visit.frame("/"),
        id,
        run: view.run,
        process: capital(&view.process.plan.name),
        question: None,
        standing: None,
        changes: None,
        materials: Vec::new(),
        earlier: Vec::new(),
        buttons: buttons(&view),
        draft,
    };
    if let Some(waiting @ Waiting { what: WaitingFor::Ask(kind), on, .. }) = &view.waiting {
        page.frame = page.frame.following(Some(view.run), format!("/asks/{id}"));
        page.question =
            Some(Question::new(waiting.phase.as_deref(), *kind, &waiting.question, on.clone(), waiting.since));
        page.standing = match (view.is_mine, waiting.people.contains(caller.name())) {
            (false, _) => Some(Notice(Tone::Busy, format!("You can read this, but only {on} can answer it."))),
            (true, false) => Some(Notice(Tone::Good, format!("Your answer is counted. It still waits for {on}."))),
            (true, true) => None,
        };
        tokio::task::block_in_place(|| page.furnish(&view, waiting, Reader::previewing(view.run, service.pieces())));
    } else {
        if let Event { at, phase, fact: Fact::Asked(ask) } = &view.asked {
            page.question = Some(Question::new(phase.as_deref(), ask.kind, &ask.question, ask.on.to_string(), *at));
        }
        let mut ending = if view.is_open { MOVED } else { "This is no longer waiting for you." }.to_owned();
        for event in &service.timeline(caller, view.run).await?.events {
            if let Fact::Answered { ask, by, .. } = &event.fact
                && *ask == id.number
            {
                let what = timeline::entry(event).map_or(format!("{} answered it", by.name), |entry| entry.headline);
                ending = format!("This is already answered: {what}.");
            }
        }
        page.standing = Some(Notice(Tone::Wait, ending));
    }
    page_with(status, &page)
}

pub async fn show(visit: Visit, InPath(id): InPath<AskRef>) -> Result<Response, Error> {
    draw(&visit, id, StatusCode::OK, Draft::default()).await
}

/// The message that a button makes of a form. Nothing that was entered is dropped on the way.
fn said(button: &Button, entries: &Entries, id: AskRef) -> Result<Say, Problem> {
    let (control, pieces) = (button.control(), entries.files("files").to_vec());
    if !button.takes_files() && !pieces.is_empty() {
        return Err(Problem::new("files", format!("“{}” takes no files. Take them out.", button.label)));
    } else if !button.takes_words() && !entries.text("words").is_empty() {
        return Err(Problem::new("words", format!("“{}” takes no words. Clear them.", button.label)));
    }
    let text = button.message(entries.text(control)).map_err(|why| Problem::new(control, why))?;
    Ok(Say { text, ask: Some(id), pieces, ..Say::default() })
}

fn taken(visit: &Visit, button: &Button, begun: &Begun) -> Response {
    visit.done(&format!("/runs/{}", begun.run), &speak::receipt(&format!("Your answer, “{}”,", button.label), begun))
}

/// The receipt, if this very form is what answered the ask.
async fn sent_before(posted: &Posted, view: &AskView, id: AskRef) -> Result<Option<Response>, Error> {
    let Fact::Asked(ask) = &view.asked.fact else { return Ok(None) };
    let chosen = ask.choices.iter().find(|choice| choice.say == posted.entries.text("say"));
    let Some(button) = chosen.and_then(|choice| Button::new(ask.kind, &choice.say, &choice.effect)) else {
        return Ok(None);
    };
    let Ok(say) = said(&button, &posted.entries, id) else { return Ok(None) };
    let (visit, key) = (&posted.visit, posted.key(&(view.run, &say))?);
    let earlier = visit.app.service.sent_before(&visit.caller, view.run, &say, &key).await?;
    Ok(earlier.filter(|begun| begun.refused.is_none()).map(|begun| taken(visit, &button, &begun)))
}

pub async fn answer(InPath(id): InPath<AskRef>, posted: Posted) -> Result<Response, Error> {
    let (visit, entries) = (&posted.visit, &posted.entries);
    let view = visit.app.service.ask(&visit.caller, id).await?;
    let pressed = buttons(&view).into_iter().find(|button| button.say == entries.text("say"));
    let (status, problem) = match pressed.map(|button| (said(&button, entries, id), button)) {
        None if !view.is_open => match sent_before(&posted, &view, id).await? {
            Some(receipt) => return Ok(receipt),
            None => (StatusCode::CONFLICT, Problem::new("", "It was already answered or withdrawn.")),
        },
        None if view.waiting.is_none() => (StatusCode::CONFLICT, Problem::new("", MOVED)),
        None if !view.is_mine => (StatusCode::FORBIDDEN, Problem::new("", "It is not yours to answer.")),
        None => (StatusCode::UNPROCESSABLE_ENTITY, Problem::new("answer", "Choose one of the answers below.")),
        Some((Err(problem), _)) => (StatusCode::UNPROCESSABLE_ENTITY, problem),
        Some((Ok(say), button)) => match speak::say(&posted, view.run, say).await? {
            Ok(begun) => return Ok(taken(visit, &button, &begun)),
            Err((status, why)) => (status, Problem::new("", sentence(&why))),
        },
    };
    draw(visit, id, status, Draft { entries: entries.clone(), problems: vec![problem] }).await
}
