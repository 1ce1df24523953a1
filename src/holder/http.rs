//! A holder that is a web service: the work is one POST, and the response is the reply or says where it will be.

use std::sync::OnceLock;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use mime_guess::Mime;
use reqwest::header::{ACCEPT, CONTENT_DISPOSITION, HeaderName, HeaderValue, LOCATION};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::message::WorkMessage;
use super::remote::{Events, Holes, LAST_CALL, Polling, Remote, Trouble, media_type, name_for, retry_after};
use super::reply::{MOST_PIECES, Unread, may_be_claimed};
use super::spoken::Kind;
use super::{Awaited, Holder, Line, Recall, Turn, Work, recalled};
use crate::digest::Digest;
use crate::engine::Reply;
use crate::event::{Fault, Piece, PieceName};
use crate::plan::MediaType;

/// Files of up to this size in all go inside the JSON, and larger ones beside it.
const MOST_IN_JSON: u64 = 16 << 20;
const IDEMPOTENCY_KEY: HeaderName = HeaderName::from_static("idempotency-key");
const REPLIES: HeaderValue = HeaderValue::from_static("application/json, text/plain, text/event-stream, */*;q=0.5");

pub struct Http(pub Remote);

#[derive(Serialize)]
struct Sent<'a> {
    #[serde(flatten)]
    work: &'a WorkMessage<'a>,
    prompt: String,
    files: Vec<SentFile<'a>>,
}

#[derive(Serialize)]
struct SentFile<'a> {
    name: &'a PieceName,
    media_type: &'a MediaType,
    size: u64,
    digest: Digest,
    #[serde(skip_serializing_if = "Option::is_none")]
    base64: Option<String>,
}

/// An unknown member is refused, so that `{"error": …}` or a misspelt `status` cannot pass for a delivery.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object with `text`, `value` or `files`")]
struct Replied {
    status: Option<Kind>,
    text: Option<String>,
    value: Option<Box<RawValue>>,
    files: Option<Vec<RepliedFile>>,
    retry: Option<Fault>,
}

#[derive(Deserialize)]
struct RepliedFile {
    name: PieceName,
    text: Option<String>,
    base64: Option<String>,
    url: Option<String>,
}

impl Holder for Http {
    fn work(&self, work: Work, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            let (work, place) = (self.0.veiled(work), OnceLock::new());
            tokio::select! {
                biased;
                () = recall.fired() => {}
                outcome = self.post(&work, &place) => return self.0.conclude(outcome),
            }
            if let Some(place) = place.get().filter(|_| recall.is_for_good()) {
                let _ = tokio::time::timeout(LAST_CALL, self.cancel(place.as_str())).await;
            }
            recalled()
        })
    }

    fn read_back(&self, work: Work, handle: String, mut recall: Recall) -> Turn<'_> {
        Box::pin(async move {
            let work = self.0.veiled(work);
            let reading = async { self.poll(&place_of(&handle)?, &work.line).await.map_err(Trouble::lost_if_unknown) };
            tokio::select! {
                biased;
                () = recall.fired() => recalled(),
                outcome = reading => self.0.conclude(outcome),
            }
        })
    }

    fn cancel<'a>(&'a self, handle: &'a str) -> Awaited<'a, ()> {
        let cancelling = async { self.0.send(self.0.request(Method::DELETE, place_of(handle)?).await?).await };
        Box::pin(async { _ = cancelling.await })
    }
}

fn place_of(handle: &str) -> Result<Url, Trouble> {
    Url::parse(handle).map_err(|_| Trouble::doubt(Fault::Lost, "it was another kind of agent"))
}

impl Http {
    /// `place` is set to where the agent keeps the job, once it has said.
    async fn post(&self, work: &Work, place: &OnceLock<Url>) -> Result<Reply, Trouble> {
        let request = self.0.request(Method::POST, self.0.url.clone()).await?;
        let request = request.header(IDEMPOTENCY_KEY, &work.job.key).header(ACCEPT, REPLIES);
        let response = self.0.send(self.with_work(request, work)?).await?;
        let is_accepted = response.status() == StatusCode::ACCEPTED;
        let location = response.headers().get(LOCATION).filter(|_| is_accepted || is_stream(&response));
        match location.and_then(|location| self.0.url.join(location.to_str().ok()?).ok()) {
            Some(url) => Box::pin(self.follow(response, place.get_or_init(|| url), &work.line)).await,
            None if is_accepted => Err(Trouble::bad_reply("it answered 202 with no Location to read the reply from")),
            None => self.read(response, &work.line).await,
        }
    }

    fn with_work(&self, request: RequestBuilder, work: &Work) -> Result<RequestBuilder, Trouble> {
        let (message, mut holes) = (WorkMessage::attached(work), Holes::default());
        let fits = message.pieces.iter().map(|piece| piece.size).sum::<u64>() <= MOST_IN_JSON;
        let files = message.pieces.iter().map(|piece @ Piece { name, media, size, digest, .. }| SentFile {
            name,
            media_type: media,
            size: *size,
            digest: *digest,
            base64: fits.then(|| holes.of(piece)),
        });
        let sent = Sent { work: &message, prompt: message.prompt(&[]), files: files.collect() };
        if fits {
            return Ok(self.0.with_json(request, &sent, holes));
        }
        let json = serde_json::to_string(&sent).map_err(|error| Trouble::unfit(Fault::Internal, error))?;
        let mut form = Form::new().part("work", Part::text(json).mime_str("application/json")?);
        for piece in &message.pieces {
            form = form.part("files", self.0.part(piece)?);
        }
        Ok(request.multipart(form))
    }

    /// Sees long work through, from the response that gave its place.
    async fn follow(&self, response: Response, place: &Url, line: &Line) -> Result<Reply, Trouble> {
        if self.0.is_own(place) {
            line.keep(place.to_string()).await;
        }
        if response.status() != StatusCode::ACCEPTED {
            match self.read(response, line).await {
                Err(trouble) if trouble.may_pass() => {}
                outcome => return outcome,
            }
        }
        self.poll(place, line).await
    }

    async fn poll(&self, place: &Url, line: &Line) -> Result<Reply, Trouble> {
        let (mut polling, mut shown) = (Polling::new(), String::new());
        loop {
            let asked = async {
                let response =
                    self.0.send(self.0.request(Method::GET, place.clone()).await?.header(ACCEPT, REPLIES)).await?;
                if response.status() != StatusCode::ACCEPTED {
                    return self.read(response, line).await.map(Ok);
                }
                let (pause, media) = (retry_after(&response), media_type(&response));
                let text = self.0.text(response, media.as_ref()).await.unwrap_or_default();
                if text != shown && !text.trim().is_empty() {
                    line.progress(&format!("{}\n", text.trim_end()));
                    shown = text;
                }
                Ok(Err(pause))
            };
            match asked.await {
                Ok(Ok(reply)) => return Ok(reply),
                Ok(Err(pause)) => polling.after_answer(pause).await,
                Err(trouble) => polling.after_trouble(trouble).await?,
            }
        }
    }

    async fn read(&self, response: Response, line: &Line) -> Result<Reply, Trouble> {
        let (remote, media) = (&self.0, media_type(&response));
        let essence = media.as_ref().map_or("text/plain", Mime::essence_str);
        let name = match (attachment_name(&response), essence) {
            (Some(name), _) => name,
            (None, "application/json") => return self.replied(remote.json(response).await?).await,
            (None, "text/event-stream") => return Box::pin(self.listen(Events::of(response), line)).await,
            (None, "text/html") => {
                return Err(Trouble::bad_reply(
                    "it answered with a web page, which may be a sign-in or an error page; a reply is text/plain or JSON",
                ));
            }
            (None, _) if essence.starts_with("text/") => {
                let text = remote.text(response, media.as_ref()).await?;
                return remote.spoken(text, Vec::new()).await;
            }
            (None, _) => name_for("reply", essence),
        };
        let piece = Box::pin(remote.keep_body(name.try_into()?, response)).await?;
        remote.reply(Kind::Delivered, String::new(), vec![piece]).await
    }

    async fn listen(&self, mut events: Events, line: &Line) -> Result<Reply, Trouble> {
        while let Some(event) = events.next().await? {
            match event.name.as_str() {
                "reply" => return self.replied(self.0.parsed(&event.data)?).await,
                "error" => {
                    return Err(Trouble::doubt(Fault::Crashed, format!("it failed{}", self.0.quoted(&event.data))));
                }
                "progress" => line.progress(&event.data),
                _ => {}
            }
        }
        Err(Trouble::doubt(Fault::Network, "its stream ended with no `reply` event"))
    }

    async fn replied(&self, Replied { status, text, value, files, retry }: Replied) -> Result<Reply, Trouble> {
        let (files, mut pieces) = (files.unwrap_or_default(), Vec::new());
        if files.len() > MOST_PIECES {
            return Err(Unread::too_many().into());
        } else if retry.is_some_and(|fault| status != Some(Kind::Refused) || !may_be_claimed(fault)) {
            return Err(Trouble::bad_reply(
                "`retry` goes with the status `refused`, and is a kind that a holder may give",
            ));
        }
        for file in files {
            pieces.push(Box::pin(self.file(file)).await?);
        }
        let reply = match (status, text, value) {
            (_, Some(_), Some(_)) => return Err(Trouble::bad_reply("its reply has both `text` and `value`")),
            (None, Some(text), None) => self.0.spoken(text, pieces).await?,
            (status, text, value) => {
                let words = text.or(value.map(|value| value.get().to_owned())).unwrap_or_default();
                self.0.reply(status.unwrap_or_default(), words, pieces).await?
            }
        };
        Ok(match reply {
            Reply::Refused { words, retry: said } => Reply::Refused { words, retry: retry.or(said) },
            reply => reply,
        })
    }

    async fn file(&self, RepliedFile { name, text, base64, url }: RepliedFile) -> Result<Piece, Trouble> {
        let bytes = match (text, base64, url) {
            (None, None, Some(url)) => return self.0.download(name, &url).await,
            (Some(text), None, None) => text.into_bytes(),
            (None, Some(mut encoded), None) => {
                encoded.retain(|c| !c.is_ascii_whitespace());
                let decoded = BASE64_STANDARD.decode(encoded);
                decoded.map_err(|error| Trouble::bad_reply(format!("its file {name} is not base64: {error}")))?
            }
            _ => return Err(Trouble::bad_reply(format!("its file {name} needs one of `text`, `base64` and `url`"))),
        };
        self.0.keep(name, bytes).await
    }
}

fn is_stream(response: &Response) -> bool {
    Events::is_type(media_type(response).as_ref())
}

/// `Content-Disposition` has the syntax of a media type's parameters.
fn attachment_name(response: &Response) -> Option<String> {
    let header = str::from_utf8(response.headers().get(CONTENT_DISPOSITION)?.as_bytes()).ok()?;
    let disposition: Mime = format!("disposition/{header}").parse().ok()?;
    let encoded = disposition.get_param("filename*").and_then(|name| {
        Some(percent_encoding::percent_decode_str(name.as_str().rsplit('\'').next()?).decode_utf8().ok()?.into_owned())
    });
    encoded.or_else(|| Some(disposition.get_param("filename")?.to_string()))
}
