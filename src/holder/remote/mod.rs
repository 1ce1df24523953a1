//! What holders at an address share: the connection, the key, and exact faults.

mod discretion;
pub mod receive;
mod send;
mod trouble;

use std::time::{Duration, Instant};

use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use reqwest::redirect::Policy;
use reqwest::{Client, Method, RequestBuilder, Response, Url};
use tokio::sync::OnceCell;
use tokio::task::spawn_blocking;

pub use receive::{Events, media_type, name_for, retry_after};
pub use send::Holes;
pub use trouble::Trouble;

use crate::engine::Reply;
use crate::event::Fault;
use crate::plan::Name;
use crate::store::Pieces;
use crate::workspace::{Endpoint, Key, is_loopback};

const LONGEST_CONNECT: Duration = Duration::from_secs(30);
/// Below any common server's own limit. A connection that the server closes as it is reused leaves the work in doubt.
const LONGEST_IDLE: Duration = Duration::from_secs(1);
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(60);
/// How long an agent that has taken work may be out of reach.
const LONGEST_OUTAGE: Duration = Duration::from_secs(60);
/// How long a recalled job may take to tell its agent.
pub const LAST_CALL: Duration = Duration::from_secs(5);

pub struct Remote {
    pub agent: Name,
    pub url: Url,
    pub pieces: Pieces,
    /// Other addresses that the agent's files may be fetched from, without its key.
    fetchable: Vec<Url>,
    secret: Result<Option<Secret>, String>,
    client: OnceCell<Client>,
}

struct Secret {
    text: String,
    header: HeaderName,
    value: HeaderValue,
}

impl Secret {
    fn read(Key { variable, header }: &Key) -> Result<Self, String> {
        let text = std::env::var(variable).unwrap_or_default().trim().to_owned();
        if text.is_empty() {
            return Err(format!("its key is missing: the variable {variable} is not set where the runner runs"));
        }
        let mut value = HeaderValue::try_from(if header.is_some() { text.clone() } else { format!("Bearer {text}") })
            .map_err(|_| format!("the key in {variable} has a line break or a control character in it"))?;
        value.set_sensitive(true);
        Ok(Self { text, header: header.clone().unwrap_or(AUTHORIZATION), value })
    }
}

impl Remote {
    pub fn new(agent: &Name, endpoint: &Endpoint, pieces: Pieces, fetchable: Vec<Url>) -> Self {
        let secret = endpoint.key.as_ref().map(Secret::read).transpose();
        Self { agent: agent.clone(), url: endpoint.url.clone(), pieces, fetchable, secret, client: OnceCell::new() }
    }

    pub fn is_own(&self, url: &Url) -> bool {
        let own = &self.url;
        (url.scheme(), url.host(), url.port(), url.username(), url.password())
            == (own.scheme(), own.host(), own.port(), "", None)
    }

    /// Every request that bears the key is made here, and only to the agent's own origin.
    pub async fn request(&self, method: Method, url: Url) -> Result<RequestBuilder, Trouble> {
        if !self.is_own(&url) {
            let elsewhere = url.origin().ascii_serialization();
            return Err(Trouble::unfit(
                Fault::Setting,
                format!("it points to {elsewhere}, which is not its own address"),
            ));
        }
        let secret = self.secret.as_ref().map_err(|why| Trouble::unfit(Fault::Setting, why))?;
        let request = self.client.get_or_try_init(|| client_for(&self.url)).await?.request(method, url);
        Ok(match secret {
            Some(Secret { header, value, .. }) => request.header(header, value),
            None => request,
        })
    }

    /// The response, if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Trouble> {
        let response = request.send().await?;
        if response.status().is_success() { Ok(response) } else { Err(Box::pin(self.refusal(response)).await) }
    }

    /// The reply for the record.
    pub fn conclude(&self, outcome: Result<Reply, Trouble>) -> Reply {
        match outcome {
            Ok(Reply::Refused { words, retry }) => Reply::Refused { words: self.cleaned(words), retry },
            Ok(reply) => reply,
            Err(trouble) => trouble.reply(format!("{}: {}", self.agent, self.cleaned(trouble.cause.clone()))),
        }
    }
}

/// A client that follows no redirect and repeats no request. Only https loads the system's certificates.
async fn client_for(url: &Url) -> Result<Client, Trouble> {
    let mut builder = Client::builder()
        .user_agent(concat!("aproc/", env!("CARGO_PKG_VERSION")))
        .redirect(Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(LONGEST_CONNECT)
        .pool_idle_timeout(LONGEST_IDLE);
    if is_loopback(url) {
        // A proxy would be shown the key, and would reach its own machine.
        builder = builder.no_proxy();
    }
    let built = match url.scheme() {
        "https" => spawn_blocking(|| builder.build()).await.map_err(|panic| Trouble::unfit(Fault::Internal, panic))?,
        _ => builder.tls_certs_only([]).build(),
    };
    Ok(built?)
}

/// The pace at which an agent is asked about work that it has taken.
pub struct Polling {
    pause: Duration,
    failing_since: Option<Instant>,
}

impl Polling {
    const SHORTEST: Duration = Duration::from_millis(25);
    const LONGEST: Duration = Duration::from_secs(2);

    pub fn new() -> Self {
        Self { pause: Self::SHORTEST, failing_since: None }
    }

    pub async fn after_answer(&mut self, asked_for: Option<Duration>) {
        self.failing_since = None;
        self.wait(asked_for).await;
    }

    /// Waits if the trouble may pass, and otherwise gives the work up as unknown.
    pub async fn after_trouble(&mut self, trouble: Trouble) -> Result<(), Trouble> {
        if !trouble.may_pass() || self.failing_since.get_or_insert_with(Instant::now).elapsed() > LONGEST_OUTAGE {
            return Err(trouble.while_reading_back());
        }
        self.wait(trouble.retry_after).await;
        Ok(())
    }

    async fn wait(&mut self, asked_for: Option<Duration>) {
        tokio::time::sleep(asked_for.map_or(self.pause, |pause| pause.clamp(self.pause, LONGEST_RETRY_AFTER))).await;
        self.pause = (self.pause * 3 / 2).min(Self::LONGEST);
    }
}
