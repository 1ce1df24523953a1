//! Finds a workspace, and reads the part of its `aproc.toml` that says how it is checked.

mod baseline;
mod choices;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;
use serde::de::IgnoredAny;

pub use baseline::{Baseline, Mark};
pub use choices::{Choices, Selector};

use crate::diagnostic::Diagnostic;
use crate::files::{self, ReadError};
use crate::message::remove_credentials;
use choices::Treatment;

pub const CONFIG: &str = "aproc.toml";
const BASELINE: &str = "aproc-baseline.json";

/// The folder of the nearest `aproc.toml` at or above `path`.
pub fn locate(path: &Path) -> Option<PathBuf> {
    let path = path.canonicalize().ok()?;
    path.ancestors().find(|folder| folder.join(CONFIG).exists()).map(Path::to_owned)
}

/// Paths in the syntax of `.gitignore`.
#[derive(Debug)]
pub struct Patterns(Gitignore);

impl Patterns {
    pub fn new(root: &Path, patterns: &[String]) -> Result<Self, ignore::Error> {
        let mut builder = GitignoreBuilder::new(root);
        for pattern in patterns {
            builder
                .add_line(None, pattern.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(pattern))?;
        }
        builder.build().map(Self)
    }

    /// `file` is absolute.
    pub fn covers(&self, file: &Path) -> bool {
        let within = || file.strip_prefix(self.0.path()).or(file.strip_prefix("/")).unwrap_or(file);
        !self.0.is_empty() && self.0.matched_path_or_any_parents(within(), false).is_ignore()
    }
}

/// The other tables are the runner's.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Config {
    #[serde(default)]
    check: Table,
    #[serde(rename = "people")]
    _people: Option<IgnoredAny>,
    #[serde(rename = "agents")]
    _agents: Option<IgnoredAny>,
    #[serde(rename = "roster")]
    _roster: Option<IgnoredAny>,
    #[serde(rename = "run")]
    _run: Option<IgnoredAny>,
}

/// `[check]`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Table {
    exclude: Vec<String>,
    ignore: Vec<Selector>,
    deny: Vec<Selector>,
    ignore_in: BTreeMap<String, Vec<Selector>>,
    baseline: Option<PathBuf>,
}

#[derive(Debug)]
pub struct Settings {
    /// `None` outside any workspace.
    pub root: Option<PathBuf>,
    pub exclude: Patterns,
    /// There need be no such file.
    pub baseline: PathBuf,
    choices: Choices,
    by_path: Vec<(Patterns, Choices)>,
    /// Its `aproc.toml` cannot be read, so these are the defaults.
    pub is_broken: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let exclude = Patterns(Gitignore::empty());
        Self {
            root: None,
            exclude,
            baseline: BASELINE.into(),
            choices: Choices::default(),
            by_path: Vec::new(),
            is_broken: false,
        }
    }
}

impl Settings {
    fn read(folder: &Path) -> Result<Self, ReadError> {
        let path = folder.join(CONFIG);
        let refused = |cause: &dyn std::fmt::Display| {
            let mut cause = cause.to_string().trim_end().to_owned();
            // An error quotes its line.
            remove_credentials(&mut cause);
            ReadError::other(&path, cause)
        };
        let table = toml::from_str::<Config>(&files::read_text(&path)?).map_err(|error| refused(&error))?.check;
        let patterns = |patterns: &[String]| Patterns::new(folder, patterns).map_err(|error| refused(&error));
        let by_path = table
            .ignore_in
            .into_iter()
            .map(|(pattern, ignore)| Ok((patterns(&[pattern])?, Choices { ignore, deny: Vec::new() })));
        Ok(Self {
            root: Some(folder.into()),
            exclude: patterns(&table.exclude)?,
            baseline: folder.join(table.baseline.unwrap_or(BASELINE.into())),
            choices: Choices { ignore: table.ignore, deny: table.deny },
            by_path: by_path.collect::<Result<_, _>>()?,
            is_broken: false,
        })
    }

    /// Drops or raises the diagnostics of `file`, which is absolute. `first` outranks the workspace.
    pub fn weigh(&self, file: &Path, first: &Choices, diagnostics: &mut Vec<Diagnostic>) {
        let by_path = self.by_path.iter().filter(|(patterns, _)| patterns.covers(file)).map(|(_, choices)| choices);
        let sources: Vec<_> = [first].into_iter().chain(by_path).chain([&self.choices]).collect();
        diagnostics.retain_mut(|diagnostic| {
            let treatment = sources.iter().find_map(|choices| choices.treatment(diagnostic.rule));
            diagnostic.is_denied = treatment == Some(Treatment::Deny);
            treatment != Some(Treatment::Ignore)
        });
    }

    pub fn reports(&self, file: &Path, first: &Choices, diagnostic: &Diagnostic) -> bool {
        let mut kept = vec![diagnostic.clone()];
        self.weigh(file, first, &mut kept);
        !kept.is_empty()
    }

    /// What messages about other files call `file`, which is absolute and was given as `given`.
    pub fn name_of(&self, file: &Path, given: &Path) -> String {
        self.root.as_ref().and_then(|root| file.strip_prefix(root).ok()).unwrap_or(given).to_string_lossy().into()
    }
}

/// Finds the settings of many files, reading each workspace's once.
#[derive(Default)]
pub struct Finder {
    folders: HashMap<PathBuf, (PathBuf, Arc<Settings>)>,
    roots: HashMap<Option<PathBuf>, Arc<Settings>>,
    pub errors: Vec<ReadError>,
}

impl Finder {
    /// The file's absolute path and its settings. If those are broken, `errors` says why, once.
    pub fn place(&mut self, file: &Path) -> (PathBuf, Arc<Settings>) {
        let folder = files::folder_of(file);
        if !self.folders.contains_key(folder) {
            let settings = self.roots.entry(locate(folder)).or_insert_with_key(|root| {
                let read = root.as_deref().map_or_else(|| Ok(Settings::default()), Settings::read);
                Arc::new(read.unwrap_or_else(|error| {
                    self.errors.push(error);
                    Settings { root: root.clone(), is_broken: true, ..Settings::default() }
                }))
            });
            self.folders.insert(folder.into(), (folder.canonicalize().unwrap_or(folder.into()), settings.clone()));
        }
        let (real, settings) = &self.folders[folder];
        (real.join(file.file_name().unwrap_or_default()), settings.clone())
    }
}
