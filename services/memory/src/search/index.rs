//! One collection's index, kept in step with its files.
//!
//! Nothing watches the files: each search first compares their stamps with those that were indexed.

use std::collections::{BTreeMap, HashSet};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use guildhall_proto::memory::{GetStatusResponse, Withheld};
use tantivy::TantivyError;
use tracing::warn;

use super::collection::{self, Collection, MAX_NOTES};
use super::keywords::{IndexedFile, Keywords};
use super::vectors::Vectors;
use crate::notes::audiences::remove_tree;
use crate::{Error, View};
use guildhall_workspace::{Entry, FileError, Folder, Stamp};

/// A collection with more notes than this is compared with its files once in [`RESCAN_INTERVAL`], not at every search.
const LARGE_COLLECTION: usize = 500;
const RESCAN_INTERVAL: Duration = Duration::from_secs(1);

pub struct Index {
    dir: PathBuf,
    /// `None` while the collection has no notes.
    pub(super) keywords: Option<Keywords>,
    /// The index's own files as it left them. They are mapped into memory, and must not be read once damaged.
    own_files: Vec<(String, Entry)>,
    scanned: Instant,
    vectors: Option<Vectors>,
    /// For each passage, its row in `vectors`.
    rows: Option<Vec<Option<usize>>>,
}

impl Index {
    /// Touches no file.
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, keywords: None, own_files: Vec::new(), scanned: Instant::now(), vectors: None, rows: None }
    }

    /// Indexes what has changed. An index that is lost or damaged is rebuilt.
    pub fn refresh(&mut self, view: &View, collection: &Collection) -> Result<(), Error> {
        if self.keywords.is_some() && self.own_files != self.list_own_files() {
            self.close();
        }
        let is_big = self.keywords.as_ref().is_some_and(|keywords| keywords.files.len() > LARGE_COLLECTION);
        if is_big && self.scanned.elapsed() < RESCAN_INTERVAL {
            return Ok(());
        }
        let notes = collection.scan(view);
        self.scanned = Instant::now();
        if notes.is_empty() {
            return self.remove();
        }
        match self.update(view, &notes) {
            Err(error) if !matches!(error, TantivyError::LockFailure(..)) => {
                warn!("rebuilding the search index in {}: {error}", self.dir.display());
                self.remove_keywords()?;
                Ok(self.update(view, &notes)?)
            }
            updated => Ok(updated?),
        }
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
        let Some((keywords, _, rows)) = self.with_vectors(model, None) else { return Ok(Vec::new()) };
        let mut digests = HashSet::new();
        let lacking =
            (0..rows.len()).rev().filter(|&at| rows[at].is_none() && digests.insert(keywords.passages[at].digest));
        lacking.take(limit).map(|at| Ok((keywords.passages[at].digest, keywords.stored(at)?.text_to_embed()))).collect()
    }

    pub fn add_vectors(&mut self, model: &str, embedded: &[(u64, Vec<f32>)]) -> Result<(), Error> {
        self.with_vectors(model, None);
        let (Some(keywords), Some(vectors)) = (&self.keywords, &mut self.vectors) else { return Ok(()) };
        self.rows = None;
        vectors.add(embedded, &keywords.passages).map_err(Error::at(self.dir.join("vectors")))
    }

    /// How many passages `model` has yet to embed.
    pub fn lacking(&mut self, model: &str) -> usize {
        self.with_vectors(model, None).map_or(0, |(_, _, rows)| rows.iter().filter(|row| row.is_none()).count())
    }

    pub fn passages(&self) -> usize {
        self.keywords.as_ref().map_or(0, |keywords| keywords.passages.len())
    }

    /// Adds this index's figures to a status.
    pub fn describe(&mut self, model: Option<&str>, status: &mut GetStatusResponse) {
        let was_loaded = self.vectors.is_some();
        status.chunks += self.passages() as u32;
        status.embedded_chunks += model.map_or(0, |model| self.passages() - self.lacking(model)) as u32;
        if !was_loaded {
            (self.vectors, self.rows) = (None, None);
        }
        let Some(Keywords { files, .. }) = &self.keywords else { return };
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

    /// Vectors are read from the disk only here, so an index that is searched by keywords alone stays small.
    pub(super) fn with_vectors(
        &mut self,
        model: &str,
        dimensions: Option<usize>,
    ) -> Option<(&Keywords, &Vectors, &[Option<usize>])> {
        let keywords = self.keywords.as_ref()?;
        if self.vectors.take_if(|vectors| vectors.model != model).is_some() {
            self.rows = None;
        }
        let vectors = self.vectors.get_or_insert_with(|| Vectors::load(&self.dir.join("vectors"), model));
        if dimensions.is_some_and(|dimensions| vectors.expect_dimensions(dimensions)) {
            self.rows = None;
        }
        let rows = self.rows.get_or_insert_with(|| keywords.passages.iter().map(|it| vectors.row(it.digest)).collect());
        Some((keywords, vectors, rows))
    }

    fn update(&mut self, view: &View, notes: &BTreeMap<String, Stamp>) -> tantivy::Result<()> {
        let mut keywords = match self.keywords.take() {
            Some(keywords) => keywords,
            None => Keywords::open(&self.keywords_dir())?,
        };
        let indexed = |path: &String| keywords.files.get(path).and_then(|seen| seen.stamp);
        let changed = notes.iter().filter(|(path, stamp)| indexed(path) != Some(**stamp)).map(|(path, _)| path);
        let gone = keywords.files.keys().filter(|path| !notes.contains_key(*path));
        let paths: Vec<String> = changed.chain(gone).cloned().collect();
        if !paths.is_empty() {
            self.rows = None;
            keywords = keywords.update(paths, |path| Some(read(view, path, *notes.get(path)?)))?;
        }
        (self.keywords, self.own_files) = (Some(keywords), self.list_own_files());
        Ok(())
    }

    fn close(&mut self) {
        (self.keywords, self.vectors, self.rows) = (None, None, None);
    }

    fn keywords_dir(&self) -> PathBuf {
        self.dir.join("keywords")
    }

    fn list_own_files(&self) -> Vec<(String, Entry)> {
        Folder::open(&self.keywords_dir()).and_then(|folder| folder.entries()).unwrap_or_default()
    }
}

fn read(view: &View, path: &str, stamp: Stamp) -> (IndexedFile, String) {
    let stamp = stamp.settled();
    let skip = |stamp, reason: String| (IndexedFile { stamp, skipped: Some(reason) }, String::new());
    match view.read_text(path) {
        Ok(text) if collection::is_text(path) => (IndexedFile { stamp, skipped: None }, text),
        Ok(_) => skip(stamp, "is not named .md, .markdown or .txt".to_owned()),
        // Such an error may pass while the file stays as it is.
        Err(Error::File { why: FileError::Io(error), .. }) if error.kind() != ErrorKind::PermissionDenied => {
            skip(None, FileError::Io(error).to_string())
        }
        Err(error) => skip(stamp, error.reason()),
    }
}
