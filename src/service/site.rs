//! The workspace and its documents as they were last read, and reading them again when they change.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jiff::Timestamp;
use tokio::task::spawn_blocking;

use super::{Error, Service};
use crate::digest::Digest;
use crate::engine::Holder;
use crate::files;
use crate::holder::Holders;
use crate::lock::locked;
use crate::plan::Name;
use crate::runner::Setup;
use crate::settings::CONFIG;
use crate::store::{Keys, Party};
use crate::workspace::{Document, Library, Workspace};

/// A file that is being saved may be empty for a moment, and an empty `aproc.toml` is a valid one.
const SETTLING: Duration = Duration::from_millis(50);

pub struct Site {
    pub workspace: Workspace,
    pub library: Library,
    /// The keys of the roles that each person holds.
    roles: HashMap<Name, Vec<String>>,
    stamps: Stamps,
}

/// Changes whenever its file does.
type Stamp = Option<(u64, u64, i64, i64)>;
type Stamps = BTreeMap<PathBuf, Stamp>;

fn stamp(path: &Path) -> Stamp {
    path.metadata().ok().map(|file| (file.ino(), file.size(), file.ctime(), file.ctime_nsec()))
}

fn stamps(root: &Path, documents: &[PathBuf]) -> Stamps {
    let own = [root.join(CONFIG), Keys::folder(&Workspace::empty(root).state_folder())];
    documents.iter().cloned().chain(own).map(|path| (path.clone(), stamp(&path))).collect()
}

impl Site {
    /// `last` stays in force if `aproc.toml` cannot be read.
    pub(super) fn read(last: Workspace) -> Self {
        let root = last.root.clone();
        let documents = files::walk(&root).0;
        let stamps = stamps(&root, &documents);
        let workspace = Workspace::open(root).unwrap_or_else(|error| {
            tracing::error!(%error, "aproc.toml cannot be read, so it stands as it was");
            last
        });
        let (directory, mut roles) = (&workspace.directory, HashMap::<_, Vec<_>>::new());
        for key in directory.roster.keys().chain(directory.names.keys()) {
            let Some(Holder::People(people)) = directory.holder(key) else { continue };
            people.names.iter().for_each(|name| roles.entry(name.clone()).or_default().push(key.clone()));
        }
        Self { library: Library::whole(documents), workspace, roles, stamps }
    }

    pub(super) fn setup(&self) -> Result<Setup, Error> {
        let folder = self.workspace.state_folder();
        Ok(Setup {
            workspace: self.workspace.clone(),
            library: self.library.clone(),
            keys: Keys::read(&folder)?,
            holders: Holders::of(&self.workspace, &folder),
        })
    }

    /// The version of a process that is in effect today.
    pub fn document(&self, id: &str) -> Result<Arc<Document>, Error> {
        let today = self.workspace.directory.settings.time_zone.to_datetime(Timestamp::now()).date();
        let is_known = !self.library.known(id).is_empty();
        let unusable = |why: String| if is_known { Error::Conflict(self.relative(&why)) } else { Error::NotFound(why) };
        self.library.known_effective(id, today).map_err(unusable)
    }

    /// `text` with the workspace's own place left out of its paths.
    pub fn relative(&self, text: &str) -> String {
        text.replace(&format!("{}/", self.workspace.root.display()), "")
    }

    /// All that someone may be listed as in a run.
    pub(super) fn parties(&self, name: &Name) -> Vec<Party> {
        let roles = self.roles.get(name).into_iter().flatten().cloned().map(Party::Role);
        roles.chain([Party::Named(name.clone())]).collect()
    }

    /// Differs whenever an open ask might now be someone else's.
    pub(super) fn roster_digest(&self) -> Digest {
        let directory = &self.workspace.directory;
        let sorted = |holders: &HashMap<String, Holder>| format!("{:?}", holders.iter().collect::<BTreeMap<_, _>>());
        Digest::of(sorted(&directory.names) + &sorted(&directory.roster))
    }

    /// Whether `aproc.toml`, or a document with that id, is not as it was read.
    pub(super) fn is_stale_for(&self, id: &str) -> bool {
        let (versions, config) = (self.library.known(id), self.workspace.root.join(CONFIG));
        let mut paths = versions.iter().map(|document| &document.path).chain([&config]);
        versions.is_empty() || paths.any(|path| self.stamps.get(path) != Some(&stamp(path)))
    }
}

pub(super) struct Current {
    site: Mutex<Arc<Site>>,
    /// The files as they were last tried. They are not the site's if they could not be read.
    tried: tokio::sync::Mutex<Stamps>,
}

impl Current {
    pub fn new(site: Site) -> Self {
        Self { tried: tokio::sync::Mutex::new(site.stamps.clone()), site: Mutex::new(Arc::new(site)) }
    }
}

impl Service {
    pub fn site(&self) -> Arc<Site> {
        locked(&self.0.site.site).clone()
    }

    /// Reads the workspace again if any of it has changed.
    pub async fn refresh(&self) -> Result<(), Error> {
        let (mut tried, root) = (self.0.site.tried.lock().await, self.site().workspace.root.clone());
        let look = || {
            let root = root.clone();
            async { spawn_blocking(move || stamps(&root, &files::walk(&root).0)).await.map_err(std::io::Error::other) }
        };
        let seen = look().await?;
        if seen == *tried {
            return Ok(());
        }
        let last = self.site().workspace.clone();
        let site = spawn_blocking(move || Site::read(last)).await.map_err(std::io::Error::other)?;
        tokio::time::sleep(SETTLING).await;
        if look().await? != seen {
            return Ok(());
        }
        match site.setup() {
            Ok(setup) => {
                self.0.runner.reconfigure(setup).await?;
                *locked(&self.0.site.site) = Arc::new(site);
                tracing::info!("the workspace was read again");
            }
            Err(error) => tracing::error!(%error, "the workspace cannot be read, so it stands as it was"),
        }
        *tried = seen;
        Ok(())
    }
}
