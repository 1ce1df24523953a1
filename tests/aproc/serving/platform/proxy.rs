//! Stands between a driver and the test's own platform, and does what the test says with each request.

use std::io::{BufRead as _, BufReader, Read as _, Write as _};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use reqwest::Method;
use serde_json::Value;

use crate::serving::server::Api;

/// It goes on under the driver's token.
#[derive(Clone)]
pub struct Passing {
    pub method: Method,
    pub path: String,
    pub body: String,
    api: Api,
}

/// A status and its JSON, or `None` to hang up.
pub type Answer = Option<(u16, Value)>;
type Meddling = Box<dyn FnMut(&Passing) -> Answer + Send>;

pub struct Proxy {
    pub url: String,
    meddling: Arc<Mutex<Meddling>>,
    seen: Arc<Mutex<Vec<Passing>>>,
}

impl Passing {
    pub fn forward(&self) -> Answer {
        self.forward_to(&self.api)
    }

    pub fn forward_to(&self, api: &Api) -> Answer {
        let request = api.request(self.method.clone(), &self.path).header("content-type", "application/json");
        let response = request.body(self.body.clone()).send().unwrap();
        Some((response.status().as_u16(), response.json().unwrap()))
    }

    fn read(stream: &TcpStream, api: &Api) -> Option<Self> {
        let mut reader = BufReader::new(stream);
        let head: Vec<_> = (&mut reader).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
        let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        let mut body = vec![0; length.unwrap_or(0)];
        reader.read_exact(&mut body).ok()?;
        let mut first = head.first()?.split(' ');
        let (method, path) = (first.next()?.parse().ok()?, first.next()?.into());
        Some(Self { method, path, body: String::from_utf8(body).ok()?, api: api.clone() })
    }
}

impl Proxy {
    pub fn to(api: Api) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let proxy = Self { url, meddling: Arc::new(Mutex::new(Box::new(Passing::forward))), seen: Arc::default() };
        let (meddling, seen) = (proxy.meddling.clone(), proxy.seen.clone());
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(passing) = Passing::read(&stream, &api) else { continue };
                seen.lock().unwrap().push(passing.clone());
                let Some((status, body)) = meddling.lock().unwrap()(&passing) else { continue };
                _ = stream.write_all(format!("HTTP/1.1 {status} \r\nconnection: close\r\n\r\n{body}").as_bytes());
            }
        });
        proxy
    }

    pub fn meddle(&self, meddling: impl FnMut(&Passing) -> Answer + Send + 'static) {
        *self.meddling.lock().unwrap() = Box::new(meddling);
    }

    /// Changes each reading of a record on its way back.
    pub fn falsify(&self, change: impl Fn(&mut Value) + Send + 'static) {
        self.meddle(move |passing| {
            let (status, mut body) = passing.forward()?;
            if passing.method == Method::GET {
                change(&mut body);
            }
            Some((status, body))
        });
    }

    pub fn requests(&self) -> usize {
        self.seen.lock().unwrap().len()
    }

    /// The requests so far that were not reads.
    pub fn posts(&self) -> Vec<Passing> {
        self.seen.lock().unwrap().iter().filter(|passing| passing.method != Method::GET).cloned().collect()
    }
}
