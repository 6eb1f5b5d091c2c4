//! A page as units of words. What a spelling tells is worked out once, however often it is used.

use std::borrow::Cow;
use std::ops::Range;

use foldhash::{HashMap, HashMapExt};

use super::letters::Letters;
use super::traits::Traits;
use crate::geo::categories::stem;
use crate::geo::page::{Block, Kind, Page, Zone};
use crate::geo::text::is_letter;

/// With fewer words than this in a sentence or a cell, it is a label, and need have no grammar.
const SHORTEST_PROSE: usize = 4;
/// A line of notes has no full stop, and often nothing but nouns.
const LONGEST_NOTE: usize = 15;
/// Every number has this stem, so that counting up makes no new sentence.
const NUMBER: u32 = 0;

pub struct Text<'a> {
    pub units: Vec<Unit>,
    pub words: Vec<Word<'a>>,
    /// How often each stem is used.
    pub uses: Vec<u32>,
    /// The stems that are made of random letters, sorted.
    pub random_stems: Vec<u32>,
}

/// A sentence of the body, or else a whole block.
pub struct Unit {
    pub range: Range<usize>,
    /// Its places in [`Text::words`].
    pub words: Range<usize>,
    pub form: Form,
    /// The units of one paragraph share this.
    pub block: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Prose,
    /// A sentence of very few words, or a note.
    Fragment,
    /// A heading, a row of data or an entry among the sources. These are alike by nature, and full of names.
    Label,
}

#[derive(Clone, Copy)]
pub struct Word<'a> {
    /// Without the punctuation around it.
    pub text: &'a str,
    pub stem: u32,
    pub traits: Traits,
    pub is_code: bool,
    /// The punctuation that follows it, if any does.
    pub mark: Option<u8>,
}

impl Word<'_> {
    pub fn is_number(&self) -> bool {
        self.stem == NUMBER
    }

    /// Whether only a space parts it from the next word, and no formula, address or quotation mark.
    pub fn is_beside(&self, next: &Self) -> bool {
        self.text.as_ptr().addr() + self.text.len() + 1 == next.text.as_ptr().addr()
    }
}

impl<'a> Text<'a> {
    pub fn read(page: &'a Page) -> Self {
        let expected = page.shown.len() / 6;
        let mut text =
            Self { units: Vec::new(), words: Vec::with_capacity(expected), uses: vec![0], random_stems: Vec::new() };
        let mut known = Known {
            spellings: HashMap::with_capacity(expected / 3),
            stems: HashMap::new(),
            letters: Letters::default(),
        };
        let mut sentences = page.sentences.iter().peekable();
        for block in &page.blocks {
            let before = text.units.len();
            while let Some(sentence) = sentences.next_if(|sentence| sentence.start < block.range.end) {
                let words = text.add_words(page, sentence, &mut known);
                let form = sentence_form(&text.words[words.clone()]);
                text.units.push(Unit { range: sentence.clone(), words, form, block: block.range.start });
            }
            if text.units.len() == before {
                let words = text.add_words(page, &block.range, &mut known);
                let form = if words.len() < longest_label(page, block) { Form::Label } else { Form::Prose };
                text.units.push(Unit { range: block.range.clone(), words, form, block: block.range.start });
            }
        }
        text.random_stems = known.letters.random_stems();
        text
    }

    pub fn words_of(&self, unit: &Unit) -> &[Word<'a>] {
        &self.words[unit.words.clone()]
    }

    fn add_words(&mut self, page: &'a Page, range: &Range<usize>, known: &mut Known<'a>) -> Range<usize> {
        let start = self.words.len();
        for written in page.shown[range.clone()].split_ascii_whitespace() {
            let rest = written.trim_start_matches(|c| !is_letter(c));
            let text = rest.trim_end_matches(|c| !is_letter(c));
            if text.is_empty() {
                continue;
            }
            let (stem, traits) = known.look_up(text, &mut self.uses);
            self.uses[stem as usize] += 1;
            let is_code = page.prose.as_bytes()[text.as_ptr().addr() - page.shown.as_ptr().addr()] == b'_';
            self.words.push(Word { text, stem, traits, is_code, mark: rest.as_bytes().get(text.len()).copied() });
        }
        start..self.words.len()
    }
}

fn sentence_form(words: &[Word]) -> Form {
    let is_note = words.len() <= LONGEST_NOTE && words.last().is_some_and(|last| last.mark != Some(b'.'));
    if is_note || words.len() < SHORTEST_PROSE { Form::Fragment } else { Form::Prose }
}

/// Prose that is put where a label belongs is judged as prose.
fn longest_label(page: &Page, block: &Block) -> usize {
    match (block.kind, &block.zone) {
        (Kind::Row { .. }, _) => 8 * page.text(block).matches('|').count().max(1),
        (Kind::Heading(_), _) => 20,
        (_, Zone::Body) => SHORTEST_PROSE,
        _ => 60,
    }
}

struct Known<'a> {
    spellings: HashMap<&'a str, (u32, Traits)>,
    stems: HashMap<Cow<'a, str>, u32>,
    letters: Letters,
}

impl<'a> Known<'a> {
    fn look_up(&mut self, text: &'a str, uses: &mut Vec<u32>) -> (u32, Traits) {
        *self.spellings.entry(text).or_insert_with(|| {
            if text.starts_with(|c: char| c.is_ascii_digit()) {
                return (NUMBER, Traits::default());
            }
            let stem = stem(text);
            let traits = Traits::of(text, &stem);
            let new = |stem: &Cow<str>| {
                let id = uses.len() as u32;
                uses.push(0);
                self.letters.add(id, stem, traits.script);
                id
            };
            (*self.stems.entry(stem).or_insert_with_key(new), traits)
        })
    }
}
