//! A search from end to end: refresh the indexes, embed what is new, rank.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::Home;
use guildhall_domain::Audience;
use guildhall_proto::memory::{GetStatusResponse, Hit, SearchRequest, SearchResponse};
use guildhall_store::memory::forgotten;
use guildhall_store::{ConfigFeed, Store};
use guildhall_text::first_bytes;
use guildhall_workspace::sha256;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout, timeout_at};
use tracing::warn;

use super::caches::{self, Cache};
use super::collection::Collection;
use super::embedding::Embedding;
use super::index::Index;
use super::pool::{IndexPool, OpenIndex};
use super::question::Question;
use super::rank::{Query, rank, related};
use super::transcripts::Transcripts;
use crate::embed::{Models, QueryEmbedding};
use crate::notes::audiences::remove_tree;
use crate::notes::entries;
use crate::text::normalize;
use crate::{Error, View, time};

const MAX_QUERY_BYTES: usize = 4096;
const DEFAULT_RESULTS: u32 = 6;
const MAX_RESULTS: u32 = 50;
/// A search waits this long for new passages to be embedded, if they are so few that this may be enough.
const EMBEDDING_WAIT: Duration = Duration::from_millis(100);
const FEW_PASSAGES: usize = 128;
/// How long a search waits for months of conversations to be indexed for the first time.
const READING_WAIT: Duration = Duration::from_secs(5);
/// The indexes of the audiences that have searched lately are kept up to date, so that their next search finds little to do.
const WARM_AUDIENCES: u64 = 24;
const WARM_FOR: Duration = Duration::from_hours(24);
const WARM_ROUNDS: u32 = 30;
const ROUND: Duration = Duration::from_secs(1);

/// Cheap to clone.
#[derive(Clone)]
pub struct Retriever {
    home: Home,
    cache: Arc<Cache>,
    pool: Arc<IndexPool>,
    pub models: Models,
    embedding: Embedding,
    config: ConfigFeed,
    store: Store,
    warm: moka::sync::Cache<PathBuf, View>,
}

impl Retriever {
    /// `store` must be able to read objects.
    pub fn new(home: &Home, models: Models, config: ConfigFeed, store: Store) -> std::io::Result<Self> {
        let (cache, pool) = (Arc::new(Cache::take(home)?), Arc::<IndexPool>::default());
        let embedding = Embedding::new(pool.clone(), models.clone(), config.clone());
        let warm = moka::sync::Cache::builder().max_capacity(WARM_AUDIENCES).time_to_live(WARM_FOR).build();
        Ok(Self { home: home.clone(), cache, pool, models, embedding, config, store, warm })
    }

    pub async fn search(&self, view: &View, request: &SearchRequest) -> Result<SearchResponse, Error> {
        let query = normalize(&request.query).trim().to_owned();
        if query.is_empty() || query.len() > MAX_QUERY_BYTES {
            return Err(Error::Invalid(format!("a query must have 1 to {MAX_QUERY_BYTES} bytes")));
        }
        let today = view.date_at(Timestamp::now());
        let within = time::between(&normalize(&request.from), &normalize(&request.to), today)?;
        let question = Question::new(&query, today, within);
        let (indexes, unread) = self.refresh_in_time(view).await?;
        let mut notices = Vec::from_iter(unread);
        if self.pool.with_all(&indexes, |all| Ok(all.iter().all(|index| index.passages() == 0))).await? {
            return Ok(SearchResponse { hits: Vec::new(), notice: notices.join(" ") });
        }
        self.models.start(view);
        self.warm.insert(self.cache.index(view, &view.audience.folder()), view.clone());
        let meaning = self.meaning(view, &indexes, &question).await;
        let meaning = meaning.unwrap_or_else(|why| {
            notices.push(format!("Searched by keywords alone: {why}."));
            None
        });
        let max_results = if request.max_results == 0 { DEFAULT_RESULTS } else { request.max_results.min(MAX_RESULTS) };
        let (max_results, min_score, reranker) = (max_results as usize, request.min_score, self.models.reranker(view));
        let ranked = self.pool.with_all(&indexes, move |indexes| {
            let (meaning, reranker) = (meaning.as_ref(), reranker.as_deref());
            let hits = rank(indexes, Query { question: &question, meaning, reranker, within, max_results, min_score })?;
            let lacking = meaning.map_or(0, |meaning| indexes.iter_mut().map(|it| it.lacking(&meaning.model)).sum());
            notices.extend(
                (lacking > 0)
                    .then(|| format!("{lacking} passages are not embedded yet, and were searched by keywords alone.")),
            );
            notices.extend(match within.or(question.period.filter(|_| question.is_only_period)) {
                Some(days) => Some(format!("Searched only what was noted or said {days}.")),
                None => question.period.map(|days| format!("Preferred what was noted or said {days}.")),
            });
            if question.is_only_period && hits.len() == max_results {
                notices.push("There may be more: ask for more results, or read these paths whole.".to_owned());
            }
            Ok(SearchResponse { hits, notice: notices.join(" ") })
        });
        ranked.await
    }

    /// The audience's own notes that are on the same matter as a text.
    pub async fn related(&self, view: &View, text: &str, max_results: usize) -> Result<Vec<Hit>, Error> {
        let question = Question::about(first_bytes(entries::words(&normalize(text)).trim(), MAX_QUERY_BYTES));
        let own = Collection::all(view).into_iter().filter(|collection| collection.name == view.audience.folder());
        let indexes = self.refresh_notes(view, own.collect()).await?;
        if self.pool.with_all(&indexes, |all| Ok(all.iter().all(|index| index.passages() == 0))).await? {
            return Ok(Vec::new());
        }
        let meaning = self.meaning(view, &indexes, &question).await.unwrap_or_default();
        let found = self.pool.with_all(&indexes, move |indexes| {
            let (question, meaning) = (&question, meaning.as_ref());
            related(indexes, Query { question, meaning, reranker: None, within: None, max_results, min_score: 0.0 })
        });
        found.await
    }

    /// The text of one day of one of the audience's sessions.
    pub async fn conversation(&self, view: &View, path: &str) -> Result<String, Error> {
        Transcripts { pool: &self.pool, open: &self.of_conversations(view), store: &self.store, view }.read(path).await
    }

    pub async fn status(&self, view: &View) -> Result<GetStatusResponse, Error> {
        let (indexes, [model, reranker]) = (self.refresh(view).await?, self.models.status(view));
        let described = self.pool.with_all(&indexes, move |indexes| {
            let mut status = GetStatusResponse::default();
            let name = Some(model.name.as_str()).filter(|name| !name.is_empty());
            indexes.iter_mut().for_each(|index| index.describe(name, &mut status));
            Ok(GetStatusResponse { model: Some(model), reranker: Some(reranker), ..status })
        });
        described.await
    }

    /// Returns once the keywords are indexed. The embedding goes on.
    pub async fn reindex(&self, view: &View, force: bool) -> Result<(), Error> {
        for name in Collection::all(view).into_iter().map(|it| it.name).chain([caches::of_conversations(view)]) {
            let remove = if force { Index::remove } else { Index::remove_keywords };
            self.pool.with(&self.pool.get(&self.cache.index(view, &name)), remove).await?;
        }
        self.models.forget_failures();
        for open in self.refresh(view).await? {
            if self.pool.with(&open, |index| Ok(index.passages() > 0)).await? {
                self.models.start(view);
                self.embedding.start_anew(view, open);
            }
        }
        Ok(())
    }

    /// Removes the audience's indexes, for every agent and replica.
    pub async fn forget(&self, audience: &Audience) -> Result<(), Error> {
        let digest = sha256(audience.folder());
        forgotten::announce(&self.store, &digest).await?;
        self.remove_indexes(&digest).await
    }

    /// Drops from this replica's memory and disk whoever another has forgotten, and keeps the warm indexes up to date.
    pub async fn keep_current(self) {
        let forgetting = async {
            let mut done = HashSet::new();
            loop {
                // A Redis that is away says so everywhere else.
                if let Ok(lately) = forgotten::lately(&self.store).await {
                    done.retain(|entry| lately.contains(entry));
                    for entry in lately {
                        let digest = entry.split(' ').next().unwrap_or_default();
                        if !done.contains(&entry) && self.remove_indexes(digest).await.is_ok() {
                            done.insert(entry);
                        }
                    }
                }
                sleep(ROUND).await;
            }
        };
        let warming = async {
            loop {
                sleep(ROUND * WARM_ROUNDS).await;
                let views: Vec<View> =
                    self.warm.iter().filter_map(|(_, view)| view.under(self.config.current())).collect();
                for view in views {
                    for open in self.refresh(&view).await.unwrap_or_default() {
                        self.embedding.start(&view, &open);
                    }
                }
            }
        };
        tokio::join!(forgetting, warming);
    }

    /// `digest` is that of the name of an audience's folder.
    async fn remove_indexes(&self, digest: &str) -> Result<(), Error> {
        let is_theirs = |index: &PathBuf| sha256(caches::audience_folder(index)) == digest;
        self.warm.iter().filter(|(index, _)| is_theirs(index)).for_each(|(index, _)| self.warm.invalidate(&*index));
        for open in
            self.pool.open_dirs().into_iter().filter(is_theirs).map(|dir| self.pool.get(&dir)).collect::<Vec<_>>()
        {
            // What was read from the store before the person left it must not be indexed afterwards.
            let _reading = open.reading.lock().await;
            self.pool.with(&open, Index::remove).await?;
        }
        let home = self.home.clone();
        let theirs: Vec<PathBuf> =
            spawn_blocking(move || caches::all(&home)).await?.into_iter().filter(is_theirs).collect();
        spawn_blocking(move || theirs.iter().try_for_each(|index| remove_tree(index).map(drop))).await?
    }

    fn of_conversations(&self, view: &View) -> Arc<OpenIndex> {
        self.pool.get(&self.cache.index(view, &caches::of_conversations(view)))
    }

    async fn refresh(&self, view: &View) -> Result<Vec<Arc<OpenIndex>>, Error> {
        let (mut indexes, open) = (self.refresh_notes(view, Collection::all(view)).await?, self.of_conversations(view));
        Transcripts { pool: &self.pool, open: &open, store: &self.store, view }.refresh().await?;
        indexes.push(open);
        Ok(indexes)
    }

    /// Notes are searched whatever becomes of the conversations. It also says why any of those are left out.
    async fn refresh_in_time(&self, view: &View) -> Result<(Vec<Arc<OpenIndex>>, Option<String>), Error> {
        let open = self.of_conversations(view);
        let (Self { pool, store, .. }, owned, its) = (self.clone(), view.clone(), open.clone());
        let reading = tokio::spawn(async move {
            Transcripts { pool: &pool, open: &its, store: &store, view: &owned }.refresh().await
        });
        let mut indexes = self.refresh_notes(view, Collection::all(view)).await?;
        let why = match timeout(READING_WAIT, reading).await {
            Ok(read) => read?.err().map(|error| {
                warn!(agent = view.agent().id, "conversations are not searched: {error}");
                format!("Conversations were not searched: {error}.")
            }),
            Err(_) => Some("Conversations are still being indexed, and were not searched. Try again soon.".to_owned()),
        };
        indexes.extend(why.is_none().then_some(open));
        Ok((indexes, why))
    }

    async fn refresh_notes(&self, view: &View, collections: Vec<Collection>) -> Result<Vec<Arc<OpenIndex>>, Error> {
        let mut indexes = Vec::new();
        for collection in collections {
            let (open, view) = (self.pool.get(&self.cache.index(view, &collection.name)), view.clone());
            self.pool.with(&open, move |index| index.refresh(&view, &collection)).await?;
            indexes.push(open);
        }
        Ok(indexes)
    }

    /// `None` when embeddings are off or of no use; the error says why else there is none.
    async fn meaning(
        &self,
        view: &View,
        indexes: &[Arc<OpenIndex>],
        question: &Question,
    ) -> Result<Option<QueryEmbedding>, String> {
        let Some(model) = self.models.embedder(view).transpose() else { return Ok(None) };
        let tasks: Vec<_> = indexes.iter().filter_map(|open| self.embedding.start(view, open)).collect();
        if question.is_only_period || question.text.is_empty() {
            return Ok(None);
        }
        let names = question.names.clone();
        let speakers =
            self.pool.with_all(indexes, move |all| Ok(all.iter().flat_map(|it| it.speakers_among(&names)).collect()));
        let speakers: Vec<u32> = speakers.await.unwrap_or_default();
        let meaning = model?.embed_query(&question.text, question.without_names(&speakers)).await?;
        let name = meaning.model.clone();
        let lacking =
            self.pool.with_all(indexes, move |all| Ok(all.iter_mut().map(|it| it.lacking(&name)).sum::<usize>()));
        if lacking.await.is_ok_and(|lacking| (1..=FEW_PASSAGES).contains(&lacking)) {
            timeout_at(Instant::now() + EMBEDDING_WAIT, futures::future::join_all(tasks)).await.ok();
        }
        Ok(Some(meaning))
    }
}
