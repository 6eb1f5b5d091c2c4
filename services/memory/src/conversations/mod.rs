//! An audience's transcripts, as a text for each session and day.
//!
//! The store is the truth. These texts are made from it whenever they are needed, and are kept only in an index.

pub mod lines;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use guildhall_proto::instant;
use guildhall_proto::runtime::Exchange;
use guildhall_store::runtime::history::History;
use guildhall_store::{Store, StoreError};
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::View;
use crate::text::digest;

const FOLDER: &str = "conversations/";
/// A busy day is cut into parts, since the last one is indexed again after each turn.
const PART_EXCHANGES: usize = 100;

/// By session id.
pub type Outlines = BTreeMap<String, Outline>;

/// How a session stood when it was last read.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// How many turns it had ever had, those past their retention included.
    turns: u64,
    /// Of the settings that its texts depend on.
    settings: u64,
    pub days: Vec<Day>,
}

/// Exchanges of one day that follow each other.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Day {
    pub path: String,
    count: usize,
    first_turn: String,
}

/// What has changed in a session.
pub struct Update {
    pub id: String,
    pub outline: Outline,
    /// By path, the days that are new or have changed.
    pub texts: Vec<(String, String)>,
}

/// The day that a path names, if it is a conversation's.
pub fn date_of(path: &str) -> Option<Date> {
    path.strip_prefix(FOLDER)?.split_once('/').filter(|(_, key)| key.contains(':'))?.0.parse().ok()
}

impl Outline {
    pub fn length(&self) -> usize {
        self.days.iter().map(|day| day.count).sum()
    }

    pub fn is_current(&self, view: &View, history: &History) -> bool {
        (self.turns, self.length(), self.settings) == (history.info.turns, history.length, settings(view))
    }

    /// How many exchanges have gone from the session's start since.
    pub fn lost(&self, history: &History) -> usize {
        let added = history.info.turns.saturating_sub(self.turns) as usize;
        (self.length() + added).saturating_sub(history.length)
    }

    /// Each day with its positions, once `lost` exchanges have gone. A day that has lost any is left out.
    fn positions(&self, lost: usize) -> impl Iterator<Item = (&Day, Range<usize>)> {
        let mut end = 0;
        self.days.iter().filter_map(move |day| {
            end += day.count;
            Some((day, (end - day.count).checked_sub(lost)?..end - lost))
        })
    }

    /// Reads what has changed: usually the last day, and the first if the retention has cut into it.
    pub async fn update(&self, store: &Store, view: &View, history: &History) -> Result<Update, StoreError> {
        let mut kept: Vec<_> = self.positions(self.lost(history)).collect();
        let (mut head, mut tail) = (Vec::new(), Vec::new());
        if let Some((last, positions)) = kept.pop().filter(|_| self.settings == settings(view)) {
            tail = history.read(store, positions.start..history.length).await?;
            tail.truncate(if tail.first().is_some_and(|it| first_turn(it) == last.first_turn) {
                usize::MAX
            } else {
                0
            });
            head = history
                .read(store, 0..kept.first().map_or(positions, |it| it.1.clone()).start.min(history.length))
                .await?;
        }
        // Otherwise the session has been rewritten, as when two are joined.
        if tail.is_empty() {
            (head, kept, tail) = (Vec::new(), Vec::new(), history.read(store, 0..history.length).await?);
        }
        let kept: Vec<Day> = kept.into_iter().map(|(day, _)| day.clone()).collect();
        let mut texts = Vec::<(String, String)>::new();
        let mut taken: HashSet<String> = kept.iter().map(|day| day.path.clone()).collect();
        let [head, tail] = [head, tail].map(|exchanges| {
            let date = |exchange: &Exchange| view.date_at(instant(exchange.end_time));
            let day = |exchanges: &[Exchange]| {
                let path = format!("{FOLDER}{}/{}", date(&exchanges[0]), session_name(history));
                let mut paths = std::iter::once(path.clone()).chain((2..).map(|number| format!("{path}~{number}")));
                let path = paths.find(|path| taken.insert(path.clone())).unwrap_or_default();
                texts.push((path.clone(), lines::text(view, exchanges)));
                Day { path, count: exchanges.len(), first_turn: first_turn(&exchanges[0]) }
            };
            exchanges
                .chunk_by(|a, b| date(a) == date(b))
                .flat_map(|day| day.chunks(PART_EXCHANGES))
                .map(day)
                .collect::<Vec<_>>()
        });
        let outline = Self { turns: history.info.turns, settings: settings(view), days: [head, kept, tail].concat() };
        Ok(Update { id: history.id.to_string(), outline, texts })
    }

    /// The text at a path, if it is one of this session's.
    pub async fn read(
        &self,
        store: &Store,
        view: &View,
        history: &History,
        path: &str,
    ) -> Result<Option<String>, StoreError> {
        let Some((_, positions)) = self.positions(self.lost(history)).find(|(day, _)| day.path == path) else {
            return Ok(None);
        };
        Ok(Some(lines::text(view, &history.read(store, positions).await?)))
    }
}

/// A session's key as one step of a path. A caller can choose the key, so one that is not plain is named by its digest.
fn session_name(history: &History) -> String {
    let key = &history.info.session_key;
    let is_plain =
        key.len() <= 120 && key.contains(':') && key.chars().all(|c| c.is_alphanumeric() || ":-_.".contains(c));
    if is_plain { key.clone() } else { format!("session:{:016x}", digest(key)) }
}

fn first_turn(exchange: &Exchange) -> String {
    exchange.turn_ids.first().cloned().unwrap_or_default()
}

fn settings(view: &View) -> u64 {
    let config = view.config();
    digest(&format!("{:?}", (&config.agents.defaults.user_timezone, &config.owners, view.agent().display_name())))
}
