//! Answers that are read as they come: files, exports and events.

use std::fs;
use std::io::{self, Read, Seek as _, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use reqwest::Url;

use super::{Client, Error, PAUSES, persist};
use crate::event::{PieceName, RunId};
use crate::holder::remote::receive;

/// One server-sent event: its `name`, `data` and `id`.
pub type Notice = receive::Event;

/// A stream of events that takes up where it left off when its connection is lost.
pub struct Events {
    client: Client,
    url: Url,
    last: Option<String>,
    open: Option<receive::Events>,
}

impl Client {
    /// Writes an answer to `sink`, which errors call `name`.
    pub async fn download(&self, path: &[&str], mut sink: impl Write, name: &Path) -> Result<(), Error> {
        let mut response = persist(|| self.open(self.http.get(self.url(path)))).await?;
        while let Some(chunk) = response.chunk().await.map_err(|error| self.lost(&error))? {
            sink.write_all(&chunk).map_err(at(name))?;
        }
        Ok(())
    }

    /// Writes a run's export into a folder that is new or empty.
    pub async fn export(&self, run: RunId, folder: &Path) -> Result<(), Error> {
        // Beside the folder, since the system's temporary folder is often small.
        let near = folder.ancestors().find(|above| above.is_dir()).unwrap_or(Path::new("."));
        let mut archive = tempfile::tempfile_in(near).map_err(at(near))?;
        self.download(&["runs", &run.to_string(), "export"], &mut archive, folder).await?;
        archive.rewind().and_then(|()| unpack(io::BufReader::new(archive), folder)).map_err(at(folder))
    }

    /// Opens a stream of events, after the one with the id `after` if that is given.
    pub async fn events(&self, path: &[&str], query: &[(&str, &str)], after: Option<String>) -> Result<Events, Error> {
        let mut url = self.url(path);
        url.query_pairs_mut().extend_pairs(query);
        let mut events = Events { client: self.clone(), url, last: after, open: None };
        events.connect().await?;
        Ok(events)
    }
}

impl Events {
    async fn connect(&mut self) -> Result<(), Error> {
        let (client, url, last) = (&self.client, &self.url, &self.last);
        let attempt = || {
            let request = client.http.get(url.clone());
            client.open(last.iter().fold(request, |request, last| request.header("last-event-id", last)))
        };
        self.open = Some(receive::Events::of(persist(attempt).await?));
        Ok(())
    }

    /// Cancel-safe. It fails only if the stream cannot be opened again.
    pub async fn next(&mut self) -> Result<Notice, Error> {
        loop {
            if let Some(open) = &mut self.open
                && let Ok(Some(notice)) = open.next().await
            {
                self.last = Some(notice.id.clone()).filter(|id| !id.is_empty()).or(self.last.take());
                return Ok(notice);
            }
            self.open = None;
            tokio::time::sleep(PAUSES[1]).await;
            self.connect().await?;
        }
    }
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}

/// Takes plain files only, each new and under a name that stays inside the folder.
fn unpack(archive: impl Read, folder: &Path) -> io::Result<()> {
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let (kind, name) = (entry.header().entry_type(), String::from_utf8_lossy(&entry.path_bytes()).into_owned());
        if kind.is_dir() {
            continue;
        }
        let refused = || io::Error::other(format!("the server sent {name:?}, which is no plain file inside an export"));
        let sound = PieceName::try_from(name.clone()).ok().filter(|_| kind.is_file()).ok_or_else(refused)?;
        let path = folder.join(sound.as_str());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        let mode = if entry.header().mode()? & 0o100 == 0 { 0o666 } else { 0o777 };
        io::copy(&mut entry, &mut fs::File::options().write(true).create_new(true).mode(mode).open(path)?)?;
    }
    Ok(())
}
