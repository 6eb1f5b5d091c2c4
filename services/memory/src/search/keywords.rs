//! A collection's passages in tantivy, with a record of the files or sessions that they came from.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use guildhall_workspace::Stamp;
use serde::{Deserialize, Serialize};
use tantivy::directory::MmapDirectory;
use tantivy::indexer::{IndexWriterOptions, LogMergePolicy};
use tantivy::postings::Postings;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions, Value};
use tantivy::{
    DocAddress, DocSet, IndexWriter, ReloadPolicy, Searcher, TERMINATED, TantivyDocument, TantivyError, Term,
};

use super::passages::{self, Facts, Passage};
use super::words;
use crate::conversations::{self, Outlines};
use crate::notes::layout::log_date;

/// Raise it with any change to the fields, the terms or the passages: old indexes are then rebuilt.
const FORMAT: u32 = 2;
const ANALYZER: &str = "notes";

struct Fields {
    schema: Schema,
    words: Field,
    path: Field,
    /// The text, the heading, the speaker and the date.
    texts: [Field; 4],
    lines: [Field; 2],
    facts: [Field; Facts::COLUMNS.len()],
}

static FIELDS: LazyLock<Fields> = LazyLock::new(|| {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer(ANALYZER).set_index_option(IndexRecordOption::WithFreqs);
    Fields {
        words: schema.add_text_field("words", TextOptions::default().set_indexing_options(indexing)),
        path: schema.add_text_field("path", STRING | STORED),
        texts: ["text", "heading", "speaker", "date"].map(|name| schema.add_text_field(name, STORED)),
        lines: ["first_line", "last_line"].map(|name| schema.add_u64_field(name, STORED)),
        facts: Facts::COLUMNS.map(|name| schema.add_u64_field(name, FAST)),
        schema: schema.build(),
    }
});

/// How a file stood when it was last read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct IndexedFile {
    /// `None` has it read again at the next look.
    pub stamp: Option<Stamp>,
    /// The stamp of the records of its superseded and deleted notes.
    pub records: u64,
    /// Why it has no passages.
    pub skipped: Option<String>,
}

/// Committed with the passages, so the two never disagree.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    format: u32,
    pub files: BTreeMap<String, IndexedFile>,
    pub sessions: Outlines,
}

impl Manifest {
    /// That of the index in `dir`, which is not opened for it.
    pub fn peek(dir: &Path) -> Option<Self> {
        Self::of(&tantivy::Index::open_in_dir(dir).ok()?).ok().flatten()
    }

    fn of(index: &tantivy::Index) -> tantivy::Result<Option<Self>> {
        match index.load_metas()?.payload.map(|payload| serde_json::from_str(&payload)) {
            None => Ok(None),
            Some(Ok(manifest @ Self { format: FORMAT, .. })) => Ok(Some(manifest)),
            Some(_) => Err(damaged("its format is another version's")),
        }
    }
}

pub struct Keywords {
    searcher: Searcher,
    pub manifest: Manifest,
    /// Each passage's. Those of one file stand together, in its order.
    pub facts: Vec<Facts>,
    /// How many terms each passage has.
    pub lengths: Vec<u32>,
    pub speakers: HashSet<u32>,
    addresses: Vec<DocAddress>,
}

/// Changes passages. The writer, with its threads, lives only this long.
pub struct Update<'a> {
    writer: IndexWriter,
    pub manifest: &'a mut Manifest,
}

impl Update<'_> {
    /// Replaces a file's passages with those of this text.
    pub fn put(&mut self, path: &str, text: &str) -> tantivy::Result<()> {
        self.writer.delete_term(Term::from_field_text(FIELDS.path, path));
        let mut documents = passages::of_file(path, text).into_iter().map(document);
        documents.try_for_each(|document| self.writer.add_document(document).map(drop))
    }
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
        let manifest = Manifest::of(&index)?;
        if manifest.is_none() && !index.searchable_segment_ids()?.is_empty() {
            return Err(damaged("it does not say what it holds"));
        }
        Self::load(&index, manifest.unwrap_or(Manifest { format: FORMAT, ..Manifest::default() }))
    }

    fn load(index: &tantivy::Index, manifest: Manifest) -> tantivy::Result<Self> {
        let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).doc_store_cache_num_blocks(2);
        let searcher = reader.try_into()?.searcher();
        let (mut facts, mut lengths, mut addresses) = (Vec::new(), Vec::new(), Vec::new());
        for (segment, number) in searcher.segment_readers().iter().zip(0..) {
            let columns = Facts::COLUMNS.iter().map(|name| segment.fast_fields().u64(name));
            let (columns, norms) =
                (columns.collect::<Result<Vec<_>, _>>()?, segment.get_fieldnorms_reader(FIELDS.words)?);
            for doc in segment.doc_ids_alive() {
                facts.push(Facts::from_columns(std::array::from_fn(|at| columns[at].first(doc).unwrap_or_default())));
                lengths.push(norms.fieldnorm(doc));
                addresses.push(DocAddress::new(number, doc));
            }
        }
        let speakers = facts.iter().map(|facts| facts.speaker).filter(|speaker| *speaker != 0).collect();
        Ok(Self { searcher, manifest, facts, lengths, speakers, addresses })
    }

    pub fn update(mut self, change: impl FnOnce(&mut Update) -> tantivy::Result<()>) -> tantivy::Result<Self> {
        let index = self.searcher.index().clone();
        let options = IndexWriterOptions::builder().num_worker_threads(1).num_merge_threads(1).build();
        let mut update = Update { writer: index.writer_with_options(options)?, manifest: &mut self.manifest };
        let mut merging = LogMergePolicy::default();
        merging.set_del_docs_ratio_before_merge(0.3);
        update.writer.set_merge_policy(Box::new(merging));
        change(&mut update)?;
        let mut commit = update.writer.prepare_commit()?;
        commit.set_payload(&serde_json::to_string(update.manifest)?);
        commit.commit()?;
        update.writer.wait_merging_threads()?;
        Self::load(&index, self.manifest)
    }

    /// The passages that have a term, in order, each with how often it does.
    pub fn postings(&self, term: &str) -> tantivy::Result<Vec<(usize, u32)>> {
        let (term, mut found, mut at) = (Term::from_field_text(FIELDS.words, term), Vec::new(), 0);
        for (segment, number) in self.searcher.segment_readers().iter().zip(0..) {
            let postings = segment.inverted_index(FIELDS.words)?.read_postings(&term, IndexRecordOption::WithFreqs)?;
            let Some(mut postings) = postings else { continue };
            while postings.doc() != TERMINATED {
                let address = DocAddress::new(number, postings.doc());
                at += self.addresses[at..].iter().take_while(|known| **known < address).count();
                found.extend((self.addresses.get(at) == Some(&address)).then(|| (at, postings.term_freq())));
                postings.advance();
            }
        }
        Ok(found)
    }

    pub fn stored(&self, passage: usize) -> tantivy::Result<Passage> {
        let document: TantivyDocument = self.searcher.doc(self.addresses[passage])?;
        let text = |field| document.get_first(field).and_then(|value| value.as_str()).unwrap_or_default().to_owned();
        let line = |field| document.get_first(field).and_then(|value| value.as_u64()).unwrap_or_default() as u32;
        let (path, [text, heading, speaker, date]) = (text(FIELDS.path), FIELDS.texts.map(text));
        let [first_line, last_line] = FIELDS.lines.map(line);
        Ok(Passage { path, text, heading, speaker, date, first_line, last_line })
    }
}

fn document((passage, facts): (Passage, Facts)) -> TantivyDocument {
    let mut document = TantivyDocument::new();
    document.add_text(FIELDS.words, format!("{}\n{}", title(&passage.path), passage.keywords()));
    let Passage { path, text, heading, speaker, date, first_line, last_line } = passage;
    document.add_text(FIELDS.path, path);
    FIELDS
        .texts
        .into_iter()
        .zip([text, heading, speaker, date])
        .for_each(|(field, text)| document.add_text(field, text));
    let numbers = FIELDS.facts.into_iter().zip(facts.to_columns());
    let numbers = numbers.chain(FIELDS.lines.into_iter().zip([first_line, last_line].map(u64::from)));
    numbers.for_each(|(field, number)| document.add_u64(field, number));
    document
}

/// A topic's name is part of what its file says. `MEMORY`, a date and a session's key are not.
fn title(path: &str) -> &str {
    let name = path.rsplit_once('/').filter(|_| conversations::date_of(path).is_none());
    let stem = name.and_then(|(_, name)| name.rsplit_once('.')).map_or("", |(stem, _)| stem);
    if log_date(path).is_some() { stem.get(10..).unwrap_or_default() } else { stem }
}

fn damaged(how: &str) -> TantivyError {
    TantivyError::InternalError(how.to_owned())
}
