//! Where every change is made: read the state, apply the rules, and commit the result with all that follows from it.

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_config::guild::{CreatorGuild, GuildLanguage};
use guildhall_proto::scorer::ScoreRequest;
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{Manuscript, Submission};
use guildhall_rpc::{Clients, Context, store_status};
use guildhall_store::{Commit, ConfigFeed, Snapshot, Store, StoreError};
use jiff::ZonedDateTime;
use parking_lot::Mutex;
use tonic::Status;
use tracing::warn;

use super::manuscript::{self, Draft};
use super::posts::Courier;
use super::rules::submission::{Tracked, id_in};
use super::rules::{self, Actor, Entry, Input, Refusal};
use super::wording::{Phrase, Say, Wording};
use super::{audit, records};
use guildhall_store::clock::Clock;

/// Only another replica can make a commit conflict.
const TRIES: usize = 10;

pub struct Desk {
    pub store: Store,
    pub feed: ConfigFeed,
    pub clients: Clients,
    pub home: Home,
    clock: Clock,
    last_good_wording: Mutex<Arc<Wording>>,
    one_at_a_time: tokio::sync::Mutex<()>,
}

/// The config, the wording and the time, fixed for one piece of work.
pub struct Setting {
    pub snapshot: Arc<Snapshot>,
    pub rules: CreatorGuild,
    pub wording: Arc<Wording>,
    pub now: ZonedDateTime,
    /// That of the person being answered.
    pub language: GuildLanguage,
}

impl Setting {
    pub fn say(&self, phrase: impl Into<Phrase>) -> String {
        self.wording.render(self.language, phrase)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("refused: {}", .0.say.key())]
    Refused(Refusal),
    #[error("{}", .0.message())]
    Broken(#[from] Status),
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        Self::Broken(store_status(error))
    }
}

/// What a change came to.
#[derive(Default)]
pub struct Done {
    pub subject: Option<Submission>,
    /// For the asker alone.
    pub answers: Vec<String>,
    /// What the subject's thread is told.
    pub news: Vec<String>,
}

/// Adds the caller's own writes to a change's commit.
pub trait Seal: Fn(&mut Commit, &Done) + Sync {}
impl<F: Fn(&mut Commit, &Done) + Sync> Seal for F {}

impl Desk {
    pub fn new(context: &Context, feed: ConfigFeed, clock: Clock) -> Self {
        let (store, clients, home) = (context.store.clone(), context.clients.clone(), context.home.clone());
        Self {
            store,
            feed,
            clients,
            home,
            clock,
            last_good_wording: Mutex::default(),
            one_at_a_time: Default::default(),
        }
    }

    pub fn setting(&self) -> Result<Setting, Status> {
        let snapshot = self.feed.current();
        let rules = snapshot.config().connected_guild().ok_or_else(|| {
            Status::failed_precondition("this team has no guild: add a `guild` section to guildhall.json5")
        })?;
        let loaded = Wording::of_home(&self.home);
        let mut wording = self.last_good_wording.lock();
        match loaded {
            Ok(loaded) => *wording = Arc::new(loaded),
            Err(error) => warn!("keeping the wording as it was before: {error}"),
        }
        let now = self.clock.now().to_zoned_datetime(snapshot.config().timezone());
        Ok(Setting { language: rules.language, snapshot, rules, wording: wording.clone(), now })
    }

    pub async fn change(&self, setting: &Setting, input: Input, seal: impl Seal) -> Result<Done, Failure> {
        let _held = self.one_at_a_time.lock().await;
        let (named, text) = concerns(&input);
        for _ in 0..TRIES {
            let (revision, before) = records::load(&self.store, &named, text).await?;
            let next = rules::apply(&before, input.clone(), &setting.rules, &setting.now)?;
            let mut commit = Commit::new();
            records::save(&mut commit, revision, &before, &next.state);
            audit::record(&mut commit, &input, &before, &next.state, setting.now.timestamp());
            let done = Courier::new(setting, &next.state, revision + 1, &mut commit).carry(&before, &next);
            seal(&mut commit, &done);
            match commit.run(&self.store).await {
                Err(StoreError::Conflict { .. }) => {}
                committed => return Ok(committed.map(|()| done)?),
            }
        }
        Err(Status::aborted("the guild's records kept changing; try again").into())
    }

    /// Scores a text and enters it. The text is stored in the commit that records its hash.
    pub async fn submit(
        &self,
        setting: &Setting,
        actor: Actor,
        mut draft: Draft,
        seal: impl Seal,
    ) -> Result<Done, Failure> {
        if let Some(id) = draft.replaces.as_deref().map(id_in) {
            let earlier =
                records::submission(&self.store, &id).await?.ok_or_else(|| Say::NoSuchSubmission.with("id", &id))?;
            draft.inherit(earlier.text(), records::content(&self.store, &id).await?);
        }
        let request = ScoreRequest { text: draft.text.clone(), today: setting.now.date().to_string() };
        let score = self.clients.scorer().score(request).await?.into_inner();
        let (manuscript, content) = manuscript::examine(&draft, score, &setting.rules.submissions, &setting.wording)?;
        let entry = Entry { manuscript, replaces: draft.replaces, thread: draft.thread, parseable: draft.parseable };
        let seal = |commit: &mut Commit, done: &Done| {
            if let Some(subject) = &done.subject {
                records::save_content(commit, &subject.id, &content);
            }
            seal(commit, done);
        };
        self.change(setting, Input::Submit(actor, Box::new(entry)), seal).await
    }

    pub async fn keep_deadlines(&self) -> Result<(), Failure> {
        if self.feed.current().config().guild.is_none() {
            return Ok(());
        }
        let due = records::due(&self.store, self.clock.now()).await?;
        if !due.is_empty() {
            self.change(&self.setting()?, Input::Due(due), |_: &mut Commit, _: &Done| ()).await?;
        }
        Ok(())
    }
}

/// The submissions that an input names, and the text that it brings.
fn concerns(input: &Input) -> (Vec<String>, Option<&Manuscript>) {
    let named = match input {
        Input::Submit(_, entry) => {
            return (entry.replaces.iter().map(|id| id_in(id)).collect(), Some(&entry.manuscript));
        }
        Input::Due(ids) => return (ids.clone(), None),
        Input::Measured(figures) => return (figures.keys().cloned().collect(), None),
        Input::Assessed(chore, _) | Input::Pushed(chore, _) | Input::Tested(chore, _) => &chore.submission_id,
        Input::Act(_, Action::Review(verdict)) => &verdict.reference,
        Input::Act(_, Action::Decide(choice)) => &choice.reference,
        Input::Act(_, Action::Withdraw(id) | Action::Retry(id)) => id,
        Input::Act(..) => return (Vec::new(), None),
    };
    (vec![id_in(named)], None)
}
