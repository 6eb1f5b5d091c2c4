//! One index, kept in step with its files or with its sessions.
//!
//! Nothing watches the files: each search first compares their stamps with those that were indexed.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use guildhall_proto::memory::{GetStatusResponse, Withheld};
use guildhall_workspace::{Entry, FileError, Folder, Stamp};
use tantivy::TantivyError;
use tracing::warn;

use super::caches::KEYWORDS;
use super::collection::{self, Collection, MAX_NOTES};
use super::keywords::{IndexedFile, Keywords, Manifest, Update};
use super::vectors::Vectors;
use crate::conversations::{self, Outline, Outlines};
use crate::notes::audiences::remove_tree;
use crate::notes::superseded::Records;
use crate::{Error, View};

/// A collection with more notes than this is compared with its files once in [`RESCAN_INTERVAL`], not at every search,
/// unless a note has been written or taken back.
const LARGE_COLLECTION: usize = 500;
const RESCAN_INTERVAL: Duration = Duration::from_secs(1);

pub struct Index {
    dir: PathBuf,
    /// `None` while there is nothing to index.
    keywords: Option<Keywords>,
    /// The index's own files as it left them. They are mapped into memory, and must not be read once damaged.
    own_files: Vec<(String, Entry)>,
    /// When the files were last compared, and how those that the service writes stood then.
    scanned: Option<(Instant, [Option<Entry>; 3])>,
    vectors: Option<Vectors>,
    /// For each passage, its row in `vectors`.
    rows: Option<Vec<Option<usize>>>,
}

/// An index, as a search reads it.
#[derive(Clone, Copy)]
pub struct Opened<'a> {
    pub keywords: &'a Keywords,
    pub vectors: Option<(&'a Vectors, &'a [Option<usize>])>,
}

impl Index {
    /// Touches no file.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, keywords: None, own_files: Vec::new(), scanned: None, vectors: None, rows: None }
    }

    /// Indexes the files that have changed. An index that is lost or damaged is rebuilt.
    pub fn refresh(&mut self, view: &View, collection: &Collection) -> Result<(), Error> {
        self.close_if_touched();
        let written = crate::notes::last_written(view);
        let is_big = self.keywords.as_ref().is_some_and(|keywords| keywords.manifest.files.len() > LARGE_COLLECTION);
        if is_big && self.scanned.is_some_and(|(at, then)| at.elapsed() < RESCAN_INTERVAL && then == written) {
            return Ok(());
        }
        let notes = collection.scan(view);
        self.scanned = Some((Instant::now(), written));
        if notes.is_empty() {
            return self.remove();
        }
        let records = Records::read(view)?;
        self.rebuilding(|index| index.update_files(view, &notes, &records))
    }

    /// The sessions that are indexed.
    pub fn outlines(&mut self) -> Result<Outlines, Error> {
        self.close_if_touched();
        if self.keywords.is_none() && self.keywords_dir().exists() {
            self.rebuilding(|index| index.change(|_| false, |_| Ok(())))?;
        }
        Ok(self.keywords.as_ref().map(|keywords| keywords.manifest.sessions.clone()).unwrap_or_default())
    }

    /// Takes in what has changed in some sessions, and drops those that are `gone`.
    ///
    /// Each comes with the outline that it was made from, and is left out if the index has lost that meanwhile.
    pub fn update_sessions(
        &mut self,
        updates: Vec<(Outline, conversations::Update)>,
        gone: &[String],
    ) -> Result<(), Error> {
        self.close_if_touched();
        let changed = self.change(
            |_| true,
            |index| {
                let mut old_paths = Vec::new();
                for outline in gone.iter().filter_map(|id| index.manifest.sessions.remove(id)) {
                    old_paths.extend(outline.days.into_iter().map(|day| day.path));
                }
                for (base, conversations::Update { id, outline, texts }) in updates {
                    if index.manifest.sessions.get(&id).unwrap_or(&Outline::default()) == &base {
                        let is_gone = |path: &String| !outline.days.iter().any(|day| day.path == *path);
                        old_paths.extend(base.days.into_iter().map(|day| day.path).filter(is_gone));
                        texts.iter().try_for_each(|(path, text)| index.put(path, text))?;
                        index.manifest.sessions.insert(id, outline);
                    }
                }
                old_paths.iter().try_for_each(|path| index.put(path, ""))
            },
        );
        Ok(changed?)
    }

    /// Removes the index from the disk, vectors included.
    pub fn remove(&mut self) -> Result<(), Error> {
        self.close();
        remove_tree(&self.dir).map(drop)
    }

    pub fn remove_keywords(&mut self) -> Result<(), Error> {
        self.close();
        remove_tree(&self.keywords_dir()).map(drop)
    }

    /// Up to `limit` texts that `model` has yet to embed, with their digests, the last indexed first.
    pub fn unembedded(&mut self, model: &str, limit: usize) -> Result<Vec<(u64, String)>, Error> {
        self.close_if_touched();
        let Some(Opened { keywords, vectors: Some((_, rows)) }) = self.open(Some((model, None))) else {
            return Ok(Vec::new());
        };
        let mut digests = HashSet::new();
        let lacking =
            (0..rows.len()).rev().filter(|&at| rows[at].is_none() && digests.insert(keywords.facts[at].digest));
        lacking.take(limit).map(|at| Ok((keywords.facts[at].digest, keywords.stored(at)?.with_context()))).collect()
    }

    pub fn add_vectors(&mut self, model: &str, embedded: &[(u64, Vec<f32>)]) -> Result<(), Error> {
        self.close_if_touched();
        self.open(Some((model, None)));
        let (Some(keywords), Some(vectors)) = (&self.keywords, &mut self.vectors) else { return Ok(()) };
        self.rows = None;
        vectors.add(embedded, &keywords.facts).map_err(Error::at(self.dir.join("vectors")))
    }

    /// How many passages `model` has yet to embed.
    pub fn lacking(&mut self, model: &str) -> usize {
        let vectors = self.open(Some((model, None))).and_then(|opened| opened.vectors);
        vectors.map_or(0, |(_, rows)| rows.iter().filter(|row| row.is_none()).count())
    }

    pub fn passages(&self) -> usize {
        self.keywords.as_ref().map_or(0, |keywords| keywords.facts.len())
    }

    /// Those of these names that somebody here speaks under.
    pub fn speakers_among(&self, names: &[u32]) -> Vec<u32> {
        self.keywords.iter().flat_map(|it| names.iter().copied().filter(|name| it.speakers.contains(name))).collect()
    }

    /// Adds this index's figures to a status.
    pub fn describe(&mut self, model: Option<&str>, status: &mut GetStatusResponse) {
        let was_loaded = self.vectors.is_some();
        status.chunks += self.passages() as u32;
        status.embedded_chunks += model.map_or(0, |model| self.passages() - self.lacking(model)) as u32;
        if !was_loaded {
            (self.vectors, self.rows) = (None, None);
        }
        let Some(Manifest { files, sessions, .. }) = self.keywords.as_ref().map(|it| &it.manifest) else { return };
        status.turns += sessions.values().map(Outline::length).sum::<usize>() as u32;
        for (name, seen) in files {
            match &seen.skipped {
                Some(reason) => status.skipped.push(Withheld { name: name.clone(), reason: reason.clone() }),
                None => status.files += 1,
            }
        }
        if files.len() >= MAX_NOTES {
            let reason = format!("are past the limit of {MAX_NOTES} files; join or remove some");
            status.skipped.push(Withheld { name: "further notes".to_owned(), reason });
        }
    }

    /// With a model, and the length of its vectors if that is known, it has those vectors too. They are read from the
    /// disk only here, so an index that is searched by keywords alone stays small.
    pub fn open(&mut self, model: Option<(&str, Option<usize>)>) -> Option<Opened<'_>> {
        let keywords = self.keywords.as_ref()?;
        let Some((model, dimensions)) = model else { return Some(Opened { keywords, vectors: None }) };
        if self.vectors.take_if(|vectors| vectors.model != model).is_some() {
            self.rows = None;
        }
        let vectors = self.vectors.get_or_insert_with(|| Vectors::load(&self.dir.join("vectors"), model));
        if dimensions.is_some_and(|dimensions| vectors.expect_dimensions(dimensions)) {
            self.rows = None;
        }
        let rows = self.rows.get_or_insert_with(|| keywords.facts.iter().map(|it| vectors.row(it.digest)).collect());
        Some(Opened { keywords, vectors: Some((vectors, rows)) })
    }

    fn update_files(&mut self, view: &View, notes: &BTreeMap<String, Stamp>, records: &Records) -> tantivy::Result<()> {
        let stale = |files: &BTreeMap<String, IndexedFile>| {
            let indexed = |path: &String| files.get(path).map(|seen| (seen.stamp, seen.records));
            let changed =
                notes.iter().filter(|(path, stamp)| indexed(path) != Some((Some(**stamp), records.stamp(path))));
            let gone = files.keys().filter(|path| !notes.contains_key(*path));
            changed.map(|(path, _)| path).chain(gone).cloned().collect::<Vec<String>>()
        };
        self.change(
            |manifest| !stale(&manifest.files).is_empty(),
            |index| {
                for path in stale(&index.manifest.files) {
                    let (seen, text) = notes.get(&path).map(|stamp| read(view, &path, *stamp, records)).unzip();
                    index.put(&path, &text.unwrap_or_default())?;
                    index.manifest.files.remove(&path);
                    index.manifest.files.extend(seen.map(|seen| (path, seen)));
                }
                Ok(())
            },
        )
    }

    /// Opens the index, and changes it if that `is_needed`.
    fn change(
        &mut self,
        is_needed: impl FnOnce(&Manifest) -> bool,
        change: impl FnOnce(&mut Update) -> tantivy::Result<()>,
    ) -> tantivy::Result<()> {
        let mut keywords = self.keywords.take().map_or_else(|| Keywords::open(&self.keywords_dir()), Ok)?;
        if is_needed(&keywords.manifest) {
            self.rows = None;
            keywords = keywords.update(change).inspect_err(|_| self.close())?;
        }
        (self.keywords, self.own_files) = (Some(keywords), self.list_own_files());
        Ok(())
    }

    /// If the work fails, it is done again on an empty index.
    fn rebuilding(&mut self, work: impl Fn(&mut Self) -> tantivy::Result<()>) -> Result<(), Error> {
        match work(self) {
            Err(error) if !matches!(error, TantivyError::LockFailure(..)) => {
                warn!("rebuilding the search index in {}: {error}", self.dir.display());
                self.remove_keywords()?;
                Ok(work(self)?)
            }
            done => Ok(done?),
        }
    }

    fn close_if_touched(&mut self) {
        if self.keywords.is_some() && self.own_files != self.list_own_files() {
            self.close();
        }
    }

    fn close(&mut self) {
        (self.keywords, self.vectors, self.rows) = (None, None, None);
    }

    fn keywords_dir(&self) -> PathBuf {
        self.dir.join(KEYWORDS)
    }

    fn list_own_files(&self) -> Vec<(String, Entry)> {
        Folder::open(&self.keywords_dir()).and_then(|folder| folder.entries()).unwrap_or_default()
    }
}

fn read(view: &View, path: &str, stamp: Stamp, records: &Records) -> (IndexedFile, String) {
    let (stamp, seen) =
        (stamp.settled(), |stamp, skipped| IndexedFile { stamp, records: records.stamp(path), skipped });
    let skip = |stamp, reason: String| (seen(stamp, Some(reason)), String::new());
    match view.read_text(path) {
        Ok(text) if collection::is_text(path) => (seen(stamp, None), records.apply(path, text)),
        Ok(_) => skip(stamp, "is not named .md, .markdown or .txt".to_owned()),
        // Such an error may pass while the file stays as it is.
        Err(Error::File { why: FileError::Io(error), .. }) if error.kind() != ErrorKind::PermissionDenied => {
            skip(None, FileError::Io(error).to_string())
        }
        Err(error) => skip(stamp, error.reason()),
    }
}
