//! Finding and removing a person's records in Redis. It reads the records themselves and trusts no index, so it also
//! finds those of format 1.

use std::collections::{BTreeSet, HashSet};

use guildhall_domain::{Audience, JobId, PersonId, SessionId};
use guildhall_proto::common::{PendingMove, Turn};
use guildhall_proto::router::{HistoryEntry, MessageRecord};
use guildhall_proto::tools::{Approval, Baseline};
use guildhall_proto::workflow::Task;
use prost::Message;
use redis::Cmd;

use super::{Person, Removed};
use crate::pending_moves::PENDING_MOVES;
use crate::router::messages;
use crate::runtime::session_keys;
use crate::tools::{approvals, calls, file_marks, grants};
use crate::workflow::{schedule_runs, schedules, tasks};
use crate::{Commit, Store, StoreError, approval_notice_id, decode, turns};

const WHY_STOPPED: &str = "The operator has removed this conversation.";
/// The keys of these families end with an audience.
const NAMED_AFTER_AUDIENCE: [&str; 8] =
    ["approvals", "archive", "open-work", "sessions", "task-children", "transcript", "unkept-turns", "untold-verdicts"];
/// After one of these comes the id of a turn, a message or an approval's notice, alone or before `/` or `#`.
const NAMED_AFTER_WORK: [&str; 10] = [
    "call:",
    "chain:",
    "channel:dead:",
    "channel:plan:",
    "delivery:",
    "notice-copies:",
    "notice-sent:",
    "spend:turn:",
    "stopped:turn:",
    "trail:",
];

pub(super) struct Pass<'a> {
    store: &'a Store,
    person: &'a Person,
    /// The ids of their turns, messages and notices.
    work: HashSet<String>,
    removed: Removed,
}

impl<'a> Pass<'a> {
    pub fn new(store: &'a Store, person: &'a Person) -> Self {
        Self { store, person, work: HashSet::new(), removed: Removed::default() }
    }

    fn is_theirs(&self, turn: &Turn) -> bool {
        self.person.has_audience(&turn.audience) || turn.person().is_some_and(|id| self.person.ids.contains(&id))
    }

    /// The records that `is_wanted` picks, among the keys that match a pattern. `field` is for those that are hashes.
    async fn find<M: Message + Default>(
        &self,
        pattern: &str,
        field: Option<&str>,
        is_wanted: impl Fn(&M) -> bool,
    ) -> Result<Vec<(String, M)>, StoreError> {
        let (mut found, mut seen, mut scan) = (Vec::new(), HashSet::new(), self.store.scan(pattern));
        while let Some(keys) = scan.next_batch().await? {
            let mut reads = redis::pipe();
            for key in &keys {
                reads.add_command(field.map_or_else(|| Cmd::get(key), |field| Cmd::hget(key, field)));
            }
            for (key, stored) in keys.into_iter().zip(self.store.pipeline::<Vec<Option<Vec<u8>>>>(&reads).await?) {
                let record = self.store.unpack_message(stored).await?.filter(&is_wanted);
                found.extend(record.filter(|_| seen.insert(key.clone())).map(|record| (key, record)));
            }
        }
        Ok(found)
    }

    async fn turns(&self) -> Result<Vec<(String, Turn)>, StoreError> {
        self.find("turn:*", Some(turns::TURN), |turn| self.is_theirs(turn)).await
    }

    async fn tasks(&self) -> Result<Vec<(String, Task)>, StoreError> {
        self.find("task:*", None, |task: &Task| task.parent.as_ref().is_some_and(|turn| self.is_theirs(turn))).await
    }

    /// Removes what could start new work for them, and stops what runs. Says whether anything still does.
    pub async fn stop_work(&mut self) -> Result<bool, StoreError> {
        self.remove_schedules().await?;
        self.remove_approvals().await?;
        let (mut commit, mut is_running) = (Commit::new(), false);
        for (_, task) in self.tasks().await?.iter().filter(|(_, task)| !tasks::has_ended(task)) {
            commit.stop_job(&JobId::Task(task.id.as_str().into()), WHY_STOPPED);
            is_running = true;
        }
        for (key, turn) in self.turns().await? {
            if !self.store.query::<bool>(&Cmd::hexists(key, turns::RESULT)).await? {
                commit.stop_turn(&turn.turn_id(), WHY_STOPPED);
                is_running = true;
            }
        }
        commit.run(self.store).await.map(|()| is_running)
    }

    pub async fn remove(mut self) -> Result<Removed, StoreError> {
        // A turn that was just stopped may have left one.
        self.remove_approvals().await?;
        let mut commit = Commit::new();
        for (key, task) in self.tasks().await? {
            commit.delete(&key);
            tasks::unlist(&mut commit, &task);
            self.removed.tasks += 1;
        }
        for (key, turn) in self.turns().await? {
            // A room's transcript may refer to the journal, which holds the agent's steps there.
            if self.person.has_audience(&turn.audience) {
                commit.delete(&turns::journal_key(&turn.id));
            }
            commit.delete(&key);
            self.work.extend([turn.id, turn.message_id].into_iter().filter(|id| !id.is_empty()));
            self.removed.turns += 1;
        }
        self.remove_messages(&mut commit).await?;
        // These go before the turns and the messages, so that a second try can still find them.
        self.remove_by_name().await?;
        self.remove_from_shared_keys().await?;
        commit.run(self.store).await.map(|()| self.removed)
    }

    async fn remove_schedules(&mut self) -> Result<(), StoreError> {
        let mut scan = schedules::Scan::default();
        while let Some(batch) = scan.next_batch(self.store).await? {
            for stored in batch {
                let job =
                    stored.schedule.as_ref().and_then(|schedule| schedule.job.as_ref()).filter(|job| !job.declared);
                if job.is_some_and(|job| {
                    self.person.has_audience(&job.audience) || job.maker.iter().any(|it| self.is_theirs(it))
                }) {
                    let mut commit = Commit::new();
                    stored.remove(&mut commit);
                    commit.delete(&schedule_runs::key(&stored.id)).run(self.store).await?;
                    self.removed.schedules += 1;
                }
            }
        }
        Ok(())
    }

    async fn remove_approvals(&mut self) -> Result<(), StoreError> {
        let mut commit = Commit::new();
        for (_, approval) in
            self.find("approval:*", None, |it: &Approval| self.person.has_audience(&it.audience)).await?
        {
            approvals::remove(&mut commit, &approval);
            self.work.insert(approval_notice_id(&approval.id));
            self.removed.approvals += 1;
        }
        let grants::Grants { active, expired } = grants::all(self.store).await?;
        for grant in active.iter().chain(&expired).filter(|grant| self.person.has_audience(&grant.audience)) {
            grants::remove(&mut commit, grant);
        }
        commit.run(self.store).await
    }

    async fn remove_messages(&mut self, commit: &mut Commit) -> Result<(), StoreError> {
        let is_theirs =
            |record: &MessageRecord| record.event.as_ref().is_some_and(|it| self.person.ids.contains(&it.person()));
        for (_, record) in self.find("message:*", Some(messages::RECORD), is_theirs).await? {
            messages::remove(commit, &record);
            let event = record.event.unwrap_or_default();
            if !event.is_direct() && !event.is_api_call() {
                let room = Audience::Room(messages::listed_room(&event));
                let paths = event.attachments.into_iter().map(|file| file.path).filter(|path| !path.is_empty());
                self.removed.room_attachments.extend(paths.map(|path| (room.clone(), path)));
                self.removed.rooms.insert(room);
            }
            self.work.insert(event.message_id);
            self.removed.messages += 1;
        }
        Ok(())
    }

    fn is_named_after_them(&self, key: &str) -> bool {
        let (family, rest) = key.split_once(':').unwrap_or_default();
        let ends_with = |end: &str| key.strip_suffix(end).is_some_and(|start| start.ends_with([':', '|']));
        let names = |id: &PersonId| match family {
            "bot-streak" | "sender-rate" | "sender-told" => id.as_str() == rest,
            "spend" => rest.contains(":sender:") && ends_with(id),
            _ => NAMED_AFTER_AUDIENCE.contains(&family) && ends_with(&Audience::Person(id.clone()).to_string()),
        };
        let of_work = |rest: &str| {
            self.work.contains(rest) || rest.match_indices(['/', '#']).any(|(at, _)| self.work.contains(&rest[..at]))
        };
        self.person.ids.iter().any(names)
            || NAMED_AFTER_WORK.iter().filter_map(|start| key.strip_prefix(start)).any(of_work)
    }

    async fn remove_by_name(&mut self) -> Result<(), StoreError> {
        let (store, mut sessions) = (self.store, BTreeSet::new());
        let mut scan = store.scan("*");
        while let Some(keys) = scan.next_batch().await? {
            let mut commit = Commit::new();
            for key in keys {
                let session =
                    key.strip_prefix("session:").map(SessionId::from).and_then(|id| Some((id.parts()?.1, id)));
                if let Some((audience, id)) =
                    session.filter(|(audience, _)| self.person.has_audience(&audience.to_string()))
                {
                    session_keys::delete(&mut commit, &id, audience);
                    sessions.insert(id);
                } else if self.is_named_after_them(&key) {
                    commit.delete(&key);
                } else {
                    self.remove_by_content(&mut commit, &key).await?;
                }
            }
            commit.run(store).await?;
        }
        self.removed.transcripts = sessions.len() as u32;
        Ok(())
    }

    async fn remove_by_content(&self, commit: &mut Commit, key: &str) -> Result<(), StoreError> {
        let (store, person) = (self.store, self.person);
        let ids_on = |rest: &str| {
            let platform = rest.split(':').next().unwrap_or_default().to_owned();
            person
                .ids
                .iter()
                .filter(move |id| id.as_str().strip_prefix(&platform).is_some_and(|it| it.starts_with(':')))
        };
        match key.split_once(':').unwrap_or_default() {
            ("call", id) if id.starts_with("request:") => {
                let audience: Option<String> = store.query(&Cmd::hget(key, calls::AUDIENCE)).await?;
                audience.filter(|audience| person.has_audience(audience)).map(|_| commit.delete(key));
            }
            ("baseline", _) => {
                let request = store.message::<Baseline>(&Cmd::get(key)).await?.and_then(|baseline| baseline.request);
                request.filter(|request| person.has_audience(&request.audience)).map(|_| commit.delete(key));
            }
            ("paired", bot) => ids_on(bot).for_each(|id| _ = commit.write(&Cmd::hdel(key, id.local_id()))),
            ("history", room) => {
                for stored in store.query::<Vec<Vec<u8>>>(&Cmd::lrange(key, 0, -1)).await? {
                    let sender = decode::<HistoryEntry>(&stored)?.message.and_then(|message| message.sender);
                    if sender.is_some_and(|sender| ids_on(room).any(|id| id.local_id() == sender.id)) {
                        commit.write(&Cmd::lrem(key, 0, stored));
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    async fn remove_from_shared_keys(&self) -> Result<(), StoreError> {
        let (store, mut commit) = (self.store, Commit::new());
        let folders: Vec<String> = self.person.audiences().map(|audience| audience.folder()).collect();
        for file in store.query::<Vec<String>>(&Cmd::hkeys(file_marks::MARKS)).await? {
            if file.split('/').any(|step| folders.iter().any(|folder| folder == step)) {
                file_marks::remove(&mut commit, &file);
            }
        }
        for member in store.query::<Vec<Vec<u8>>>(&Cmd::zrange(PENDING_MOVES, 0, -1)).await? {
            let PendingMove { folder, name, .. } = decode(&member)?;
            let session = SessionId::from(name).parts().map(|(_, audience)| audience.folder());
            if folders.contains(&session.unwrap_or(folder)) {
                commit.write(&Cmd::zrem(PENDING_MOVES, member));
            }
        }
        for id in &self.person.ids {
            crate::router::notices::remove_owner_account(&mut commit, id);
        }
        commit.run(store).await
    }
}
