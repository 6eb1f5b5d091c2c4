//! What an article offers as sources, in its source list and footnotes, and what identifies one.

use std::collections::HashMap;

use url::Host;

use super::keywords::{is_stop_word, stem};
use crate::geo::page::{Block, Kind, Page, Target, Zone, is_public, web_address};
use crate::geo::text::{fingerprint, terms};

/// How many words at the start of an entry may name its authors.
const AUTHOR_WORDS: usize = 8;
const TRACKING_PARAMETERS: [&str; 5] = ["ref", "source", "fbclid", "gclid", "si"];

#[derive(Default)]
pub struct Sources {
    pub entries: Vec<Entry>,
    by_number: HashMap<usize, usize>,
    by_author_and_year: HashMap<(String, String), usize>,
    footnotes: HashMap<String, Vec<String>>,
    own_hosts: Vec<String>,
}

pub struct Entry {
    pub at: usize,
    /// The entry's address, or else its words.
    pub identity: String,
}

impl Sources {
    pub fn list(page: &Page, own_hosts: &[String]) -> Self {
        let own_hosts = own_hosts.iter().filter_map(|host| Host::parse(host).ok());
        let own_hosts = own_hosts.map(|host| host.to_string().trim_start_matches("www.").to_owned());
        let mut sources = Self { own_hosts: own_hosts.collect(), ..Self::default() };
        let mut items = 0;
        for block in &page.blocks {
            match (&block.zone, block.kind) {
                (Zone::Body, _) | (_, Kind::Heading(_) | Kind::Row { is_head: true, .. }) => {}
                (Zone::Footnote(label), _) => {
                    let identities = sources.identities(page, block);
                    sources.footnotes.entry(label.clone()).or_default().extend(identities);
                }
                (Zone::SourceList, kind) => {
                    items += usize::from(kind == Kind::Item);
                    sources.add_entry(page, block, (kind == Kind::Item).then_some(items));
                }
            }
        }
        sources
    }

    pub fn numbered(&self, number: usize) -> Option<&String> {
        Some(&self.entries[*self.by_number.get(&number)?].identity)
    }

    pub fn by_author(&self, name: &str, year: &str) -> Option<&String> {
        let key = (stem(name).into_owned(), year[..4].to_owned());
        Some(&self.entries[*self.by_author_and_year.get(&key)?].identity)
    }

    pub fn in_footnote(&self, label: &str) -> &[String] {
        self.footnotes.get(label).map_or(&[], Vec::as_slice)
    }

    /// The identity of a page on someone else's public site. Spellings of one address share it.
    pub fn outside(&self, address: &str) -> Option<String> {
        let url = web_address(address).filter(is_public)?;
        let host = url.domain()?.trim_start_matches("www.").trim_end_matches('.');
        let is_own =
            |own: &String| host.strip_suffix(own.as_str()).is_some_and(|sub| sub.is_empty() || sub.ends_with('.'));
        if self.own_hosts.iter().any(is_own) {
            return None;
        }
        let is_tracking = |key: &str| key.starts_with("utm_") || TRACKING_PARAMETERS.contains(&key);
        let mut query: Vec<String> = (url.query_pairs())
            .filter(|(key, value)| !value.is_empty() && !is_tracking(key))
            .map(|(key, value)| format!("{key}={value}"))
            .collect();
        query.sort_unstable();
        Some(format!("{host}{}?{}", url.path().trim_end_matches('/'), query.join("&")))
    }

    /// A note is a source if it links to one or gives a year, as the reference to a book does.
    fn identities(&self, page: &Page, block: &Block) -> Vec<String> {
        let addresses: Vec<&String> = (page.links_in(&block.range).iter())
            .filter_map(|link| match &link.target {
                Target::Address(address) => Some(address),
                Target::Footnote(_) => None,
            })
            .collect();
        let text = page.text(block);
        if addresses.is_empty() && terms(text).any(is_year) {
            return vec![fingerprint(text).trim_start_matches(|c: char| c.is_ascii_digit()).into()];
        }
        addresses.into_iter().filter_map(|address| self.outside(address)).collect()
    }

    fn add_entry(&mut self, page: &Page, block: &Block, position: Option<usize>) {
        let Some(identity) = self.identities(page, block).into_iter().next() else { return };
        let (text, index) = (page.text(block), self.entries.len());
        self.entries.push(Entry { at: block.range.start, identity });
        let written = terms(text).next().filter(|first| first.len() < 4).and_then(|n| n.parse().ok());
        if let Some(number) = written.or(position) {
            self.by_number.entry(number).or_insert(index);
        }
        let Some(year) = terms(text).find(|term| is_year(term)) else { return };
        let is_name = |word: &&str| word.starts_with(|c: char| c.is_alphabetic() && !c.is_lowercase());
        for name in terms(text).take(AUTHOR_WORDS).filter(is_name).map(stem) {
            if !is_stop_word(&name) {
                let key = (name.into_owned(), year[..4].to_owned());
                self.by_author_and_year.entry(key).or_insert(index);
            }
        }
    }
}

/// "2023", and also "2023a" and "2023년".
pub fn is_year(term: &str) -> bool {
    let suffix = term.trim_start_matches(|c: char| c.is_ascii_digit());
    let digits = &term[..term.len() - suffix.len()];
    digits.len() == 4 && ("1500".."2100").contains(&digits) && suffix.chars().count() <= 1
}
