//! Finding and removing a person's records in Redis. It reads the records themselves and trusts no index, so it also
//! finds those of format 1.

use std::collections::{BTreeSet, HashSet};

use guildhall_domain::{Audience, JobId, PersonId, SessionId};
use guildhall_proto::common::{Event, PendingMove, Turn};
use guildhall_proto::router::{HistoryEntry, MessageRecord};
use guildhall_proto::tools::{Approval, Baseline};
use guildhall_proto::workflow::{Job, ScheduleRun, Task};
use prost::Message;
use redis::Cmd;

use super::{Person, Removed};
use crate::pending_moves::PENDING_MOVES;
use crate::router::{chains, messages};
use crate::runtime::session_keys;
use crate::runtime::session_removal::References;
use crate::tools::{approvals, calls, file_marks, grants};
use crate::workflow::{schedules, tasks};
use crate::{Commit, Store, StoreError, approval_notice_id, decode, turns};

const WHY_STOPPED: &str = "The operator has removed this conversation.";
/// The keys of these families end with an audience.
const NAMED_AFTER_AUDIENCE: [&str; 7] =
    ["approvals", "open-work", "processes", "sessions", "task-children", "unkept-turns", "untold-verdicts"];
/// After one of these comes the id of a turn, a task, a message or an approval, alone or with an ending.
const NAMED_AFTER_WORK: [&str; 11] = [
    "call:",
    "chain:",
    "channel:dead:",
    "channel:plan:",
    "channel:preview:",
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

    fn is_their_job(&self, job: &Job) -> bool {
        self.person.has_audience(&job.audience) || job.maker.iter().any(|turn| self.is_theirs(turn))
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
        // These are read in the order in which one leads to the next, so that none is missed in between.
        let (mut is_running, mut commit) = (self.remove_approvals().await?, Commit::new());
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
            self.work.insert(JobId::Task(task.id.as_str().into()).to_string());
            self.removed.tasks += 1;
        }
        for (key, turn) in self.turns().await? {
            // A room's transcript may refer to the journal, which holds the agent's steps there.
            if self.person.has_audience(&turn.audience) {
                commit.delete(&turns::journal_key(&turn.id));
            }
            commit.delete(&key);
            chains::unlist(&mut commit, &turn.id);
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
                let job = stored.schedule.as_ref().and_then(|schedule| schedule.job.as_ref());
                if job.is_some_and(|job| !job.declared && self.is_their_job(job)) {
                    let mut commit = Commit::new();
                    stored.remove(&mut commit);
                    commit.run(self.store).await?;
                    self.removed.schedules += 1;
                }
            }
        }
        Ok(())
    }

    /// Says whether a call of theirs is being carried out. That one is stopped, and stays until it has ended.
    async fn remove_approvals(&mut self) -> Result<bool, StoreError> {
        let turns: HashSet<String> = self.turns().await?.into_iter().map(|(_, turn)| turn.id).collect();
        let is_theirs = |it: &Approval| self.person.has_audience(&it.audience) || turns.contains(&it.turn_id);
        let mut is_running = false;
        for (_, approval) in self.find("approval:*", None, is_theirs).await? {
            let mut commit = Commit::new();
            approvals::remove(&mut commit, &approval);
            match commit.run(self.store).await {
                Err(StoreError::LaneFull { .. }) => {
                    if !approval.turn_id.is_empty() {
                        Commit::new().stop_turn(&approval.turn_id.as_str().into(), WHY_STOPPED).run(self.store).await?;
                    }
                    is_running = true;
                    continue;
                }
                removed => removed?,
            }
            let id = &approval.id;
            self.work.extend([approval_notice_id(id), format!("approval:{id}"), format!("approval-trouble:{id}")]);
            self.removed.approvals += 1;
        }
        let mut commit = Commit::new();
        let grants::Grants { active, expired } = grants::all(self.store).await?;
        for grant in active.iter().chain(&expired).filter(|grant| self.person.has_audience(&grant.audience)) {
            grants::remove(&mut commit, grant);
        }
        commit.run(self.store).await.map(|()| is_running)
    }

    async fn messages(&self) -> Result<Vec<(String, MessageRecord)>, StoreError> {
        let is_theirs =
            |record: &MessageRecord| record.event.as_ref().is_some_and(|it| self.person.ids.contains(&it.person()));
        self.find("message:*", Some(messages::RECORD), is_theirs).await
    }

    pub async fn room_attachments(&self) -> Result<BTreeSet<(Audience, String)>, StoreError> {
        let mut files = BTreeSet::new();
        for event in self.messages().await?.into_iter().filter_map(|(_, record)| record.event) {
            let Some(room) = room_of(&event) else { continue };
            files.extend(event.attachments.into_iter().map(|file| (room.clone(), file.path)));
        }
        Ok(files)
    }

    async fn remove_messages(&mut self, commit: &mut Commit) -> Result<(), StoreError> {
        for (_, record) in self.messages().await? {
            messages::remove(commit, &record);
            let event = record.event.unwrap_or_default();
            self.removed.rooms.extend(room_of(&event));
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
            "channel" => ends_with(id),
            "spend" => rest.contains(":sender:") && ends_with(id),
            _ => NAMED_AFTER_AUDIENCE.contains(&family) && ends_with(&Audience::Person(id.clone()).to_string()),
        };
        let of_work = |rest: &str| {
            let rest = [":reply", ":verdict"].iter().find_map(|end| rest.strip_suffix(end)).unwrap_or(rest);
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
                let starts = ["session:", "transcript:", "archive:", "chat:", "chat-items:"];
                let id = starts.iter().find_map(|start| key.strip_prefix(start));
                let session = id.map(SessionId::from).and_then(|id| Some((id.parts()?.1, id)));
                if let Some((audience, id)) =
                    session.filter(|(audience, _)| self.person.has_audience(&audience.to_string()))
                {
                    References::of(store, &id).await?.delete_journals(&mut commit);
                    commit.delete_chat(&id, &audience);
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
            // A schedule's runs outlast it.
            ("schedule-runs", _) => {
                let runs: Vec<ScheduleRun> = store.messages(&Cmd::zrange(key, 0, -1)).await?;
                runs.iter().flat_map(|run| &run.job).find(|job| self.is_their_job(job)).map(|_| commit.delete(key));
            }
            ("baseline", _) => {
                let request = store.message::<Baseline>(&Cmd::get(key)).await?.and_then(|baseline| baseline.request);
                request.filter(|request| person.has_audience(&request.audience)).map(|_| commit.delete(key));
            }
            ("paired", bot) => ids_on(bot).for_each(|id| _ = commit.write(&Cmd::hdel(key, id.local_id()))),
            ("history", room) => {
                for stored in store.query::<Vec<Vec<u8>>>(&Cmd::lrange(key, 0, -1)).await? {
                    let is_theirs = |writer: &str| ids_on(room).any(|id| id.local_id() == writer);
                    let mut entry: HistoryEntry = decode(&stored)?;
                    let message = entry.message.get_or_insert_default();
                    let quotes_them = message.quotations.extract_if(.., |it| is_theirs(&it.author_id)).count() > 0;
                    if message.sender.as_ref().is_some_and(|sender| is_theirs(&sender.id))
                        || person.has_audience(&entry.audience)
                    {
                        commit.write(&Cmd::lrem(key, 0, stored));
                    } else if quotes_them {
                        commit.write(&Cmd::linsert_before(key, &stored, prost::Message::encode_to_vec(&entry)));
                        commit.write(&Cmd::lrem(key, 1, stored));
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
        store.unlist_waiting_chats(&mut commit, &self.person.ids).await?;
        for id in &self.person.ids {
            crate::router::notices::remove_owner_account(&mut commit, id);
        }
        commit.run(store).await
    }
}

fn room_of(event: &Event) -> Option<Audience> {
    (!event.is_direct() && !event.is_api_call()).then(|| Audience::Room(messages::listed_room(event)))
}
