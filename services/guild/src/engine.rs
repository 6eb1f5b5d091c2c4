//! Where every change is made: read the state, apply the rules, and commit the result with all that follows from it.

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_domain::PersonId;
use guildhall_proto::scorer::{ScoreRequest, ScoreResponse};
use guildhall_proto::workflow::guild_action::Kind as Action;
use guildhall_proto::workflow::{ForgetMemberResponse, Manuscript, Member};
use guildhall_rpc::{Clients, store_status};
use guildhall_store::clock::Clock;
use guildhall_store::{Commit, ConfigFeed, Store, retry_on_conflict};
use parking_lot::Mutex;
use tonic::Status;
use tracing::warn;

use crate::context::Context;
use crate::dispatch::{Dispatcher, Outcome};
use crate::error::GuildError;
use crate::rules::submission::id_in;
use crate::rules::{self, Input, is_creator};
use crate::wording::Wording;
use crate::{audit, forget, records};

pub struct Engine {
    pub store: Store,
    pub clients: Clients,
    pub home: Home,
    pub roster: records::Roster,
    feed: ConfigFeed,
    clock: Clock,
    last_good_wording: Mutex<Arc<Wording>>,
    /// With this lock, only another replica can make a commit conflict.
    one_at_a_time: tokio::sync::Mutex<()>,
}

/// Adds the caller's own writes to a change's commit.
pub trait OnCommit: Fn(&mut Commit, &Outcome) + Sync {}
impl<F: Fn(&mut Commit, &Outcome) + Sync> OnCommit for F {}

/// The [`OnCommit`] of a caller that has nothing to add.
pub fn no_other_writes(_: &mut Commit, _: &Outcome) {}

impl Engine {
    pub fn new(role: &guildhall_rpc::Context, feed: ConfigFeed, clock: Clock) -> Self {
        let (store, clients, home) = (role.store.clone(), role.clients.clone(), role.home.clone());
        Self {
            store,
            feed,
            clients,
            home,
            clock,
            roster: records::Roster::default(),
            last_good_wording: Mutex::default(),
            one_at_a_time: Default::default(),
        }
    }

    pub fn context(&self) -> Result<Context, Status> {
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
        Ok(Context::new(snapshot, rules, wording.clone(), now))
    }

    /// Whether an active creator has this account, or has registered it as their writer bot.
    pub async fn is_creators_account(&self, account: &PersonId, is_bot: bool) -> Result<bool, Status> {
        let members = self.roster.members(&self.store).await.map_err(store_status)?;
        let has_it =
            |member: &Member| (if is_bot { &member.bots } else { &member.accounts }).iter().any(|it| *account == it);
        Ok(members.values().any(|member| is_creator(member) && has_it(member)))
    }

    pub async fn change(
        &self,
        context: &Context,
        input: Input,
        on_commit: impl OnCommit,
    ) -> Result<Outcome, GuildError> {
        let _held = self.one_at_a_time.lock().await;
        retry_on_conflict(|| self.try_change(context, &input, &on_commit)).await
    }

    pub async fn forget(&self, ids: &[PersonId], dry_run: bool) -> Result<ForgetMemberResponse, Status> {
        let _held = self.one_at_a_time.lock().await;
        retry_on_conflict(|| forget::member(&self.store, ids, dry_run, self.clock.now())).await.map_err(store_status)
    }

    async fn try_change(
        &self,
        context: &Context,
        input: &Input,
        on_commit: &impl OnCommit,
    ) -> Result<Outcome, GuildError> {
        let (named, text) = concerns(input);
        let (revision, before) = records::load(&self.store, &self.roster, &named, text).await?;
        let next = rules::apply(&before, input.clone(), &context.rules, &context.now)?;
        let mut commit = Commit::new();
        records::save(&mut commit, revision, &before, &next.state);
        audit::record(&mut commit, input, &before, &next.state, context.now.timestamp());
        let outcome = Dispatcher::new(context, &before, &next.state, revision + 1, &mut commit).dispatch(&next);
        on_commit(&mut commit, &outcome);
        commit.run(&self.store).await?;
        Ok(outcome)
    }

    pub async fn score(&self, context: &Context, text: &str) -> Result<ScoreResponse, Status> {
        let request = ScoreRequest { text: text.to_owned(), today: context.now.date().to_string() };
        Ok(self.clients.scorer().score(request).await?.into_inner())
    }

    pub async fn check_deadlines(&self) -> Result<(), GuildError> {
        let due = records::due(&self.store, self.clock.now()).await?;
        if !due.is_empty() {
            self.change(&self.context()?, Input::Due(due), no_other_writes).await?;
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
        Input::Adopt(_, adoption) => return (Vec::new(), Some(&adoption.manuscript)),
        Input::Due(ids) => return (ids.clone(), None),
        Input::Measured(figures) => return (figures.keys().cloned().collect(), None),
        Input::Assessed(chore, _) | Input::Pushed(chore, _) | Input::Tested(chore, _) => &chore.submission_id,
        Input::LinksChecked(chore, _) | Input::PathChecked(chore, _) => &chore.submission_id,
        Input::Act(_, Action::Decline(declined)) => &declined.id,
        Input::Act(_, Action::Reassign(order)) => &order.id,
        Input::Act(_, Action::Unpublish(order)) => &order.id,
        Input::Act(_, Action::Review(verdict)) => &verdict.reference,
        Input::Act(_, Action::Decide(choice)) => &choice.reference,
        Input::Act(_, Action::Withdraw(id) | Action::Retry(id)) => id,
        Input::Act(..) => return (Vec::new(), None),
    };
    (vec![id_in(named)], None)
}
