//! A holder that is a model behind an OpenAI-compatible API: one chat completion is one turn.

use reqwest::{Method, Response, Url};
use serde::Deserialize;
use serde_json::{Value, json};

use super::message::WorkMessage;
use super::remote::{Events, Holes, Remote, Trouble, media_type};
use super::{Holder, Line, Recall, Turn, Work, recalled, spoken};
use crate::engine::{Reply, covers};
use crate::event::{Fault, Piece};
use crate::workspace;

const IMAGES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const THINKING: (&str, &str) = ("<think>", "</think>");

pub struct Model {
    pub remote: Remote,
    pub model: workspace::Model,
}

/// A whole completion, or one chunk of a streamed one.
#[derive(Deserialize)]
struct Completion {
    choices: Option<Vec<Choice>>,
    error: Option<Value>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Option<Said>,
    message: Option<Said>,
    finish_reason: Option<String>,
}

/// Reasoning comes in other members, and is not read.
#[derive(Deserialize)]
struct Said {
    content: Option<Text>,
    refusal: Option<String>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Text {
    Plain(String),
    Parts(Vec<Value>),
}

#[derive(Default)]
struct Answer {
    text: String,
    refusal: String,
    finish: Option<String>,
}

impl Holder for Model {
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            let work = self.remote.veiled(work);
            tokio::select! {
                biased;
                () = recall.fired() => recalled(),
                outcome = self.converse(&work) => self.remote.conclude(outcome.map_err(of_the_service)),
            }
        })
    }
}

/// A busy or failing endpoint is the model's service at fault, and not the network or the runner.
fn of_the_service(trouble: Trouble) -> Trouble {
    if trouble.status.is_some() && trouble.may_pass() {
        Trouble { fault: Fault::ModelService, ..trouble }
    } else {
        trouble
    }
}

impl Model {
    async fn converse(&self, work: &Work) -> Result<Reply, Trouble> {
        let (remote, message) = (&self.remote, WorkMessage::attached(work));
        let (images, texts): (Vec<_>, _) = message.pieces.iter().cloned().partition(|piece| self.sees(piece));
        let (prompt, mut holes) = (message.prompt(&remote.inlined(texts).await?), Holes::default());
        let mut parts = vec![json!({"type": "text", "text": prompt})];
        for image in &images {
            let url = format!("data:{};base64,{}", image.media, holes.of(image));
            parts.push(json!({"type": "text", "text": format!("The file {}:", image.name)}));
            parts.push(json!({"type": "image_url", "image_url": {"url": url}}));
        }
        let system = self.model.system.iter().map(|system| json!({"role": "system", "content": system}));
        let user = json!({"role": "user", "content": if images.is_empty() { json!(prompt) } else { json!(parts) }});
        let mut body = Value::from(self.model.parameters.clone());
        body["model"] = json!(self.model.name);
        body["messages"] = system.chain([user]).collect();
        body["stream"] = json!(true);

        let request = remote.request(Method::POST, completions(&remote.url)).await?;
        let answer = self.listen(remote.send(remote.with_json(request, &body, holes)).await?, &work.line).await?;
        if !answer.refusal.is_empty() {
            return Ok(Reply::Refused { words: answer.refusal, retry: None });
        }
        let text = match answer.finish.as_deref() {
            Some("stop" | "eos" | "eos_token" | "end_turn" | "stop_sequence") => without_reasoning(&answer.text)?,
            Some("length") => {
                return Err(Trouble::bad_reply("its reply was cut off at the most tokens that it may use"));
            }
            Some("content_filter") => {
                return Ok(Reply::Refused {
                    words: "the endpoint's content filter stopped the reply".into(),
                    retry: None,
                });
            }
            Some(other) => {
                return Err(Trouble::bad_reply(format!("its reply ended unfinished{}", remote.quoted(other))));
            }
            None => {
                return Err(Trouble::doubt(
                    Fault::Network,
                    "its reply ended with no `finish_reason`, and may be cut short",
                ));
            }
        };
        // Models fence JSON out of habit, and it would then not be of the type that is owed.
        let owes_json =
            || work.process.outbound(work.phase_id).flat_map(|owed| &owed.types).any(|media| media.0.ends_with("json"));
        let bare = spoken::unfenced(text).filter(|inner| owes_json() && serde_json::from_str::<Value>(inner).is_ok());
        remote.spoken(bare.unwrap_or(text).to_owned(), Vec::new()).await
    }

    /// Some endpoints drop an image in silence, so one is sent only where the entry says that it is taken.
    fn sees(&self, piece: &Piece) -> bool {
        IMAGES.contains(&piece.media.0.as_str()) && self.model.accepts.iter().any(|media| covers(media, &piece.media))
    }

    async fn listen(&self, response: Response, line: &Line) -> Result<Answer, Trouble> {
        let mut answer = Answer::default();
        if !Events::is_type(media_type(&response).as_ref()) {
            self.hear(self.remote.json(response).await?, &mut answer, line)?;
            return Ok(answer);
        }
        let mut events = Events::of(response);
        while answer.finish.is_none()
            && let Some(event) = events.next().await?.filter(|event| event.data != "[DONE]")
        {
            self.hear(self.remote.parsed(&event.data)?, &mut answer, line)?;
        }
        Ok(answer)
    }

    fn hear(&self, completion: Completion, answer: &mut Answer, line: &Line) -> Result<(), Trouble> {
        if let Some(error) = completion.error {
            return Err(Trouble::doubt(Fault::ModelService, format!("it failed{}", self.remote.quoted_json(&error))));
        }
        let Some(choice) = completion.choices.into_iter().flatten().next() else { return Ok(()) };
        if let Some(Said { content, refusal }) = choice.delta.or(choice.message) {
            let more = match content {
                Some(Text::Plain(text)) => text,
                Some(Text::Parts(parts)) => parts
                    .iter()
                    .filter(|part| part["type"] == "text")
                    .filter_map(|part| part["text"].as_str())
                    .collect(),
                None => String::new(),
            };
            line.progress(&more);
            answer.text += &more;
            answer.refusal.extend(refusal);
        }
        answer.finish = choice.finish_reason.filter(|reason| !reason.is_empty());
        Ok(())
    }
}

/// An endpoint is given with or without the last part of its path.
fn completions(endpoint: &Url) -> Url {
    let mut url = endpoint.clone();
    url.set_path(&format!(
        "{}/chat/completions",
        endpoint.path().trim_end_matches('/').trim_end_matches("/chat/completions")
    ));
    url
}

/// Some servers leave the reasoning in front of the reply, and some templates have opened it already.
fn without_reasoning(text: &str) -> Result<&str, Trouble> {
    let (opening, closing) = THINKING;
    let is_opened = text.trim_start().starts_with(opening);
    let is_own_line = |before: &str, after: &str| before.ends_with('\n') && after.starts_with(['\n', '\r']);
    match text.split_once(closing) {
        Some((before, after)) if is_opened || (!before.contains(opening) && is_own_line(before, after)) => {
            Ok(after.trim_start())
        }
        None if is_opened => Err(Trouble::bad_reply("its reply is all reasoning, with no result")),
        _ => Ok(text),
    }
}
