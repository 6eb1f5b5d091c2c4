//! A collection's passages in tantivy, with a record of the files that they came from.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tantivy::directory::MmapDirectory;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::{DocAddress, IndexWriter, ReloadPolicy, Searcher, TantivyDocument, TantivyError, Term, doc};

use super::chunks::{self, Chunk};
use super::words;
use crate::notes::ARCHIVE;
use guildhall_workspace::Stamp;

/// Raise it with any change to the fields, the terms or the passages: old indexes are then rebuilt.
const FORMAT: u32 = 1;
const ANALYZER: &str = "notes";

struct Fields {
    schema: Schema,
    words: Field,
    path: Field,
    heading: Field,
    text: Field,
    first_line: Field,
    last_line: Field,
    digest: Field,
    archived: Field,
}

static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer(ANALYZER).set_index_option(IndexRecordOption::WithFreqs);
    Fields {
        words: schema.add_text_field("words", TextOptions::default().set_indexing_options(indexing)),
        path: schema.add_text_field("path", STRING | STORED),
        heading: schema.add_text_field("heading", STORED),
        text: schema.add_text_field("text", STORED),
        first_line: schema.add_u64_field("first_line", STORED),
        last_line: schema.add_u64_field("last_line", STORED),
        digest: schema.add_u64_field("digest", FAST),
        archived: schema.add_bool_field("archived", FAST),
        schema: schema.build(),
    }
});

/// How a file stood when it was last read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexedFile {
    /// `None` has it read again at the next look.
    pub stamp: Option<Stamp>,
    /// Why it has no passages.
    pub skipped: Option<String>,
}

/// Committed with the passages, so the two never disagree.
#[derive(Serialize, Deserialize)]
struct Manifest {
    format: u32,
    files: BTreeMap<String, IndexedFile>,
}

#[derive(Debug, Clone, Copy)]
pub struct Passage {
    pub address: DocAddress,
    /// Of what is embedded, so a passage that moves keeps its vector.
    pub digest: u64,
    pub archived: bool,
}

pub struct StoredPassage {
    pub path: String,
    pub text: String,
    pub first_line: u32,
    pub last_line: u32,
    heading: String,
}

impl StoredPassage {
    pub fn text_to_embed(&self) -> String {
        with_heading(&self.heading, &self.text)
    }
}

pub struct Keywords {
    pub searcher: Searcher,
    pub files: BTreeMap<String, IndexedFile>,
    /// Sorted by address.
    pub passages: Vec<Passage>,
}

impl Keywords {
    /// Opens the index in `dir` and checks every byte of it, or makes an empty one.
    pub fn open(dir: &Path) -> tantivy::Result<Self> {
        std::fs::create_dir_all(dir)?;
        let index = tantivy::Index::open_or_create(MmapDirectory::open(dir)?, FIELDS.schema.clone())?;
        index.tokenizers().register(ANALYZER, words::note_analyzer());
        if !index.validate_checksum()?.is_empty() {
            return Err(damaged("a checksum is wrong"));
        }
        Self::load(&index)
    }

    fn load(index: &tantivy::Index) -> tantivy::Result<Self> {
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).doc_store_cache_num_blocks(2);
        let searcher = reader.try_into()?.searcher();
        let files = match index.load_metas()?.payload.map(|payload| serde_json::from_str(&payload)) {
            None if searcher.num_docs() == 0 => BTreeMap::new(),
            Some(Ok(Manifest { format: FORMAT, files })) => files,
            _ => return Err(damaged("its format is another version's")),
        };
        let mut passages = Vec::with_capacity(searcher.num_docs() as usize);
        for (segment, number) in searcher.segment_readers().iter().zip(0..) {
            let (digests, archived) = (segment.fast_fields().u64("digest")?, segment.fast_fields().bool("archived")?);
            passages.extend(segment.doc_ids_alive().map(|doc| Passage {
                address: DocAddress::new(number, doc),
                digest: digests.first(doc).unwrap_or_default(),
                archived: archived.first(doc).unwrap_or_default(),
            }));
        }
        Ok(Self { searcher, files, passages })
    }

    /// Replaces the passages of each `changed` file with those of the text that `read` gives. `None` means it is gone.
    ///
    /// The writer, with its threads, lives only this long.
    pub fn update(
        mut self,
        changed: Vec<String>,
        mut read: impl FnMut(&str) -> Option<(IndexedFile, String)>,
    ) -> tantivy::Result<Self> {
        let index = self.searcher.index().clone();
        let options = IndexWriterOptions::builder().num_worker_threads(1).num_merge_threads(1).build();
        let mut writer: IndexWriter = index.writer_with_options(options)?;
        let mut merging = LogMergePolicy::default();
        merging.set_del_docs_ratio_before_merge(0.3);
        writer.set_merge_policy(Box::new(merging));
        for path in changed {
            if self.files.remove(&path).is_some() {
                writer.delete_term(Term::from_field_text(FIELDS.path, &path));
            }
            let Some((seen, text)) = read(&path) else { continue };
            for chunk in chunks::split(&text) {
                writer.add_document(document(&path, &chunk))?;
            }
            self.files.insert(path, seen);
        }
        let mut commit = writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(&Manifest { format: FORMAT, files: self.files })?);
        commit.commit()?;
        writer.wait_merging_threads()?;
        Self::load(&index)
    }

    pub fn stored(&self, passage: usize) -> tantivy::Result<StoredPassage> {
        let document: TantivyDocument = self.searcher.doc(self.passages[passage].address)?;
        let text = |field| document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
        let line = |field| document.get_first(field).and_then(|value| value.as_u64()).unwrap_or_default() as u32;
        Ok(StoredPassage {
            path: text(FIELDS.path),
            text: text(FIELDS.text),
            first_line: line(FIELDS.first_line),
            last_line: line(FIELDS.last_line),
            heading: text(FIELDS.heading),
        })
    }
}

pub fn term(word: &str) -> Term {
    Term::from_field_text(FIELDS.words, word)
}

fn document(path: &str, chunk: &Chunk) -> TantivyDocument {
    let embedded = with_heading(chunk.heading, chunk.text);
    let digest = Sha256::digest(&embedded).iter().take(8).fold(0, |digest, &byte| digest << 8 | u64::from(byte));
    // A log's date or a topic's name is part of what it says; `MEMORY` is not.
    let title = path.rsplit_once('/').and_then(|(_, name)| name.rsplit_once('.')).map_or("", |(stem, _)| stem);
    doc!(
        FIELDS.words => format!("{title}\n{embedded}"),
        FIELDS.path => path,
        FIELDS.heading => chunk.heading,
        FIELDS.text => [chunk.text, chunk.mark].concat(),
        FIELDS.first_line => u64::from(chunk.first_line),
        FIELDS.last_line => u64::from(chunk.last_line),
        FIELDS.digest => digest,
        FIELDS.archived => Path::new(path).starts_with(ARCHIVE),
    )
}

fn with_heading(heading: &str, text: &str) -> String {
    if heading.is_empty() { text.to_owned() } else { format!("{heading}\n{text}") }
}

fn damaged(how: &str) -> TantivyError {
    TantivyError::InternalError(how.to_owned())
}
