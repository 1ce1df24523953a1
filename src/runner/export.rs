//! A run as a folder that can be read, and verified, with no store.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::audit::{pinned_process, require_document};
use super::{Audit, Desk, Error, Verified};
use crate::digest::Digest;
use crate::event::{Content, Piece, PieceName, RunId, Shelf};
use crate::record::{Head, Record};
use crate::store::{Pieces, at};

const FORMAT: u32 = 1;
const MANIFEST: &str = "manifest.json";
const RECORD: &str = "record.jsonl";
/// Not named as a document is, so that an export is never taken for part of a library.
const DOCUMENT: &str = "document.txt";
const ACCOUNT: &str = "account.txt";
const TEXT: &str = "record.txt";
/// Keeps pieces that are named as documents out of any library around the export.
const IGNORE: (&str, &str) = (".ignore", "*.process\n*.process.txt\n*.test.txt\n*.md\n*.markdown\n");
const PLAN: &str = "plan.json";
const CLOSE: &str = "close.json";
const INNER: &str = "inner";

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    /// The version that wrote the readable files.
    aproc: String,
    run: RunId,
    head: Head,
    /// Every file but the record and this one.
    files: BTreeMap<PieceName, Digest>,
    purged: Vec<Digest>,
}

impl Audit {
    /// Every piece under its path in an export: the latest by phase and name, the rest under `earlier/`.
    fn exported_pieces(&self) -> Vec<Piece> {
        let mut shelf = Shelf::default();
        let mut shelve = |folder: &str, pieces: &[Piece]| {
            pieces
                .iter()
                .for_each(|piece| drop(shelf.add("other", &Piece { name: piece.name.under(folder), ..piece.clone() })));
        };
        for (folder, content) in self.latest() {
            shelve(&format!("pieces/{folder}"), &content.pieces);
        }
        let latest: HashSet<_> = shelf.pieces.iter().map(|piece| piece.digest).collect();
        let earlier = self.pieces().into_iter().filter(|piece| !latest.contains(&piece.digest));
        let earlier = earlier
            .map(|piece| Piece { name: piece.name.under(&format!("earlier/{}", &piece.digest.hex()[..16])), ..piece });
        shelf.pieces.into_iter().chain(earlier).collect()
    }

    /// What the run was handed, and what each phase last made or handed on, each with its folder.
    fn latest(&self) -> Vec<(String, &Content)> {
        let Some(run) = &self.run else { return Vec::new() };
        let (plan, start) = (&run.process.plan, &run.state.start);
        let carried =
            start.carried.iter().filter_map(|item| Some((format!("carried.{}", item.key), item.content.as_ref()?)));
        let phases = plan.ids().flat_map(|id| {
            let (state, name) = (&run[id], &plan[id].name);
            let handed_on = state.result.as_ref().filter(|_| state.has_delivered()).map(|result| &result.content);
            let own = handed_on.or(state.last.as_ref()).map(|content| (name.to_string(), content));
            own.into_iter().chain(state.draft.as_ref().map(|draft| (format!("{name}.draft"), draft)))
        });
        [("trigger".to_owned(), &start.content)].into_iter().chain(carried).chain(phases).collect()
    }

    /// The files that only put the record into readable form.
    fn renderings(&self) -> Vec<(String, Vec<u8>)> {
        let worded = self.latest().into_iter().filter(|(_, content)| !content.words.is_empty());
        let words =
            worded.map(|(folder, content)| (format!("words/{folder}.txt"), format!("{}\n", content.words).into()));
        words.chain([(TEXT.to_owned(), self.text().into())]).collect()
    }
}

pub fn require_empty(folder: &Path) -> Result<(), Error> {
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::Unable(format!("{} is not empty; export into a new folder", folder.display())));
    }
    Ok(())
}

impl Desk {
    pub fn export(&mut self, id: RunId, folder: &Path) -> Result<(), Error> {
        let audit = self.audit(id)?;
        require_empty(folder)?;
        let write = |name: &str, bytes: &[u8]| {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(&path, bytes))
                .map_err(at(&path))
        };
        write(IGNORE.0, IGNORE.1.as_bytes())?;
        let mut texts = audit.renderings();
        if let Some(start) = audit.run.as_ref().map(|run| &run.state.start) {
            texts.push((DOCUMENT.into(), self.store.text(start.text)?.unwrap_or_default()));
            texts.push((PLAN.into(), self.store.text(start.plan)?.unwrap_or_default()));
            texts.push((ACCOUNT.into(), self.account(&audit)?.into()));
        }
        texts.extend(self.store.close(id)?.map(|close| (CLOSE.into(), close)));
        let (mut files, mut purged) = (BTreeMap::new(), Vec::new());
        for (name, bytes) in texts {
            write(&name, &bytes)?;
            files.extend(PieceName::try_from(name).map(|name| (name, Digest::of(bytes))));
        }
        let (store, is_purged) = (Pieces::new(&self.folder), self.is_purged(id)?);
        for piece in audit.exported_pieces() {
            if is_purged {
                purged.push(piece.digest);
            } else {
                store.lay(&piece, folder).map_err(at(folder))?;
                files.insert(piece.name, piece.digest);
            }
        }
        write(RECORD, &audit.record.lines.iter().flat_map(|line| [&line[..], b"\n"]).collect::<Vec<_>>().concat())?;
        let manifest = Manifest {
            format: FORMAT,
            aproc: env!("CARGO_PKG_VERSION").into(),
            run: id,
            head: audit.record.head,
            files,
            purged,
        };
        write(MANIFEST, &serde_json::to_vec_pretty(&manifest).map_err(|error| Error::broken(id, error))?)?;
        audit
            .history()
            .inner
            .into_iter()
            .try_for_each(|inner| self.export(inner, &folder.join(INNER).join(inner.to_string())))
    }
}

/// Verifies an exported run, and then each run inside it.
pub fn verify_folder(folder: &Path) -> Result<Vec<Verified>, Error> {
    let path = folder.join(MANIFEST);
    let not_an_export =
        |why: String| Error::Unable(format!("{} is not an exported run: {MANIFEST}: {why}", folder.display()));
    let manifest = fs::read(&path).map_err(|error| not_an_export(error.to_string()))?;
    let manifest: Manifest = serde_json::from_slice(&manifest).map_err(|error| not_an_export(error.to_string()))?;
    let id = manifest.run;
    if manifest.format > FORMAT {
        return Err(Error::Unable(format!("{} was exported by a newer aproc", folder.display())));
    }
    let read = |name: &str| {
        fs::read(folder.join(name)).map_err(|error| Error::broken(id, format!("{name} cannot be read: {error}")))
    };
    let jsonl = read(RECORD)?;
    if jsonl.ends_with(b"\r\n") {
        return Err(Error::broken(
            id,
            format!("the line ends of {RECORD} were changed to CRLF; copy an export byte for byte"),
        ));
    }
    let lines = jsonl.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()).map(<[u8]>::to_vec).collect();
    let audit = Audit::of(Record { run: id, lines, head: manifest.head }, |start| {
        require_document(id, start, &read(DOCUMENT)?)?;
        pinned_process(id, start, &read(PLAN)?)
    })?;

    // The manifest is not in the chain, so where the record says what a file must be, the record is believed.
    let (purged, pieces): (Vec<_>, Vec<_>) =
        audit.exported_pieces().into_iter().partition(|piece| manifest.purged.contains(&piece.digest));
    let mut expected: BTreeMap<_, _> =
        manifest.files.iter().map(|(name, digest)| (name.to_string(), *digest)).collect();
    let text_unchecked = manifest.aproc != env!("CARGO_PKG_VERSION");
    let is_rendering = |name: &str| name == TEXT || name.starts_with("words/");
    expected.retain(|name, _| {
        [DOCUMENT, PLAN, ACCOUNT, CLOSE].contains(&name.as_str()) || (text_unchecked && is_rendering(name))
    });
    expected.extend(pieces.iter().map(|piece| (piece.name.to_string(), piece.digest)));
    if !text_unchecked {
        expected.extend(audit.renderings().into_iter().map(|(name, bytes)| (name, Digest::of(bytes))));
    }
    for (name, digest) in &expected {
        let path = folder.join(name);
        let is_plain = fs::symlink_metadata(&path).is_ok_and(|found| found.is_file());
        match is_plain.then(|| Pieces::digest_of(&path)) {
            Some(Ok(found)) if found == *digest => {}
            Some(Ok(_)) => return Err(Error::broken(id, format!("{name} was altered"))),
            _ => return Err(Error::broken(id, format!("{name} is missing or cannot be read"))),
        }
    }
    let inner_runs: Vec<_> = audit
        .history()
        .inner
        .into_iter()
        .filter(|&inner| inner > id)
        .map(|inner| folder.join(INNER).join(inner.to_string()))
        .collect();
    let of_inner_runs: HashSet<_> = inner_runs.iter().cloned().collect();
    let mut walk = ignore::WalkBuilder::new(folder);
    let found =
        walk.standard_filters(false).filter_entry(move |entry| !of_inner_runs.contains(entry.path())).build().flatten();
    let mut names = found
        .filter(|entry| !entry.path().is_dir())
        .filter_map(|entry| Some(entry.path().strip_prefix(folder).ok()?.display().to_string()));
    let is_known = |name: &str| {
        expected.contains_key(name)
            || [MANIFEST, RECORD, DOCUMENT, PLAN, ACCOUNT, CLOSE, IGNORE.0].contains(&name)
            || name.ends_with(".DS_Store")
    };
    if let Some(added) = names.find(|name| !is_known(name)) {
        return Err(Error::broken(id, format!("{added} was added: it is no part of the export")));
    }

    let close = folder.join(CLOSE).exists().then(|| read(CLOSE)).transpose()?;
    let mut verified =
        vec![Verified { text_unchecked, ..audit.verified(close.as_deref(), pieces.len(), purged.len())? }];
    for inner in inner_runs {
        verified.extend(verify_folder(&inner)?);
    }
    Ok(verified)
}
