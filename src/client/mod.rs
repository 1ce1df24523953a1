//! A client of the server's API. Text that comes from the server is returned as it came, so pass it
//! through `report::printable` before it reaches a terminal.

mod access;
mod error;
mod streams;
mod upload;

use std::time::Duration;

use reqwest::header::{AUTHORIZATION, HeaderMap};
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Response, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use access::{Access, Address, CA_FILE, SERVER, TOKEN, TOKEN_FILE, Token};
pub use error::Error;
pub use streams::{Events, Notice};
pub use upload::Upload;

const LONGEST_CONNECT: Duration = Duration::from_secs(10);
/// For an answer with no file in either direction. It is well above the longest that the server waits.
const LONGEST_ANSWER: Duration = Duration::from_secs(600);
/// The pauses between tries, which outlast a restart of the server.
const PAUSES: [Duration; 4] =
    [Duration::from_millis(100), Duration::from_millis(300), Duration::from_millis(900), Duration::from_millis(2700)];

/// Cheap to clone. A path is given as its segments under `/v1/`, each of which stays one segment.
#[derive(Clone)]
pub struct Client {
    http: reqwest::Client,
    address: Address,
}

impl Client {
    pub fn new(Access { address, token, authorities }: Access) -> Result<Self, Error> {
        let mut builder = reqwest::Client::builder()
            .default_headers(HeaderMap::from_iter([(AUTHORIZATION, token.header())]))
            .user_agent(concat!("aproc/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .connect_timeout(LONGEST_CONNECT);
        // Plain HTTP needs none of the system's roots, which are slow to load.
        if !authorities.is_empty() || address.url().scheme() == "http" {
            builder = builder.tls_certs_only(authorities);
        }
        if crate::workspace::is_loopback(address.url()) {
            builder = builder.no_proxy();
        }
        Ok(Self { http: builder.build().map_err(|error| Error::Setting(error::root_cause(&error)))?, address })
    }

    /// A client of `address`, with the token and any private authority that the environment names.
    pub fn from_environment(address: Address) -> Result<Self, Error> {
        Self::new(Access::from_environment(address)?)
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub fn url(&self, path: &[&str]) -> Url {
        let mut url = self.address.url().clone();
        url.path_segments_mut()
            .into_iter()
            .for_each(|mut segments| _ = segments.pop_if_empty().push("v1").extend(path));
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, Error> {
        self.parse(&self.get_bytes(path, query).await?)
    }

    pub async fn get_bytes(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Vec<u8>, Error> {
        persist(|| self.whole(self.http.get(self.url(path)).query(query).timeout(LONGEST_ANSWER))).await
    }

    /// Posts JSON, with any files, under a fresh idempotency key.
    pub async fn post<T: DeserializeOwned>(
        &self,
        path: &[&str],
        query: &[(&str, &str)],
        body: &impl Serialize,
        files: &[Upload],
    ) -> Result<T, Error> {
        self.post_under(&fresh_key()?, path, query, body, files).await
    }

    /// For a caller that keeps its own keys, and so can repeat a request after its own crash.
    pub async fn post_under<T: DeserializeOwned>(
        &self,
        key: &str,
        path: &[&str],
        query: &[(&str, &str)],
        body: &impl Serialize,
        files: &[Upload],
    ) -> Result<T, Error> {
        let body = &serde_json::to_value(body).map_err(|error| Error::Setting(error.to_string()))?;
        let attempt = || async move {
            let request = self.http.post(self.url(path)).query(query).header("idempotency-key", key);
            let request = match files {
                [] => request.json(body).timeout(LONGEST_ANSWER),
                _ => request.multipart(upload::form(body, files).await?),
            };
            self.whole(request).await
        };
        self.parse(&persist(attempt).await?)
    }

    /// Posts JSON to another protocol's address on the server, such as `a2a`. It is tried once.
    pub async fn post_to<T: DeserializeOwned>(
        &self,
        path: &str,
        headers: &[(&str, &str)],
        body: &impl Serialize,
    ) -> Result<T, Error> {
        let request = self.http.post(format!("{}/{path}", self.address)).json(body);
        let request = headers.iter().fold(request, |request, &(name, value)| request.header(name, value));
        self.parse(&self.whole(request).await?)
    }

    /// A `PUT`, `PATCH` or `DELETE`, each of which is safe to repeat as it is.
    pub async fn set<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &[&str],
        body: Option<&serde_json::Value>,
    ) -> Result<T, Error> {
        let attempt = || {
            let request = self.http.request(method.clone(), self.url(path)).timeout(LONGEST_ANSWER);
            self.whole(body.into_iter().fold(request, RequestBuilder::json))
        };
        self.parse(&persist(attempt).await?)
    }

    async fn whole(&self, request: RequestBuilder) -> Result<Vec<u8>, Error> {
        Ok(self.open(request).await?.bytes().await.map_err(|error| self.lost(&error))?.into())
    }

    /// The head of a successful answer.
    async fn open(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await.map_err(|error| self.lost(&error))?;
        if response.status().is_success() { Ok(response) } else { Err(Error::of(&self.address, response).await) }
    }

    fn lost(&self, error: &reqwest::Error) -> Error {
        Error::lost(&self.address, error)
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(if body.is_empty() { b"null" } else { body })
            .map_err(|error| Error::Strange { server: self.address.to_string(), why: error.to_string() })
    }
}

/// Tries again while the failure is one that may pass.
async fn persist<T, F: Future<Output = Result<T, Error>>>(attempt: impl Fn() -> F) -> Result<T, Error> {
    let (mut pauses, mut has_left) = (PAUSES.into_iter(), false);
    loop {
        match attempt().await {
            Err(error) if error.may_pass() => {
                has_left |= matches!(error, Error::Lost { may_have_arrived: true, .. });
                match (pauses.next(), error) {
                    (Some(pause), _) => tokio::time::sleep(pause).await,
                    (None, Error::Lost { server, cause, .. }) => {
                        return Err(Error::Lost { server, cause, may_have_arrived: has_left });
                    }
                    (None, error) => return Err(error),
                }
            }
            outcome => return outcome,
        }
    }
}

fn fresh_key() -> Result<String, Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|error| Error::Setting(format!("the system gives no randomness: {error}")))?;
    Ok(hex::encode(bytes))
}
