//! `memory forget`: removing a person from all that the team keeps. Each step can be repeated.

use guildhall_domain::{Audience, PersonId};
use guildhall_proto::memory::ForgetResponse;
use guildhall_proto::workflow::ForgetMemberRequest;
use guildhall_rpc::store_status;
use guildhall_store::forget::Person;
use guildhall_store::memory::consolidations;
use jiff::Timestamp;
use tonic::{Response, Status};

use super::Service;
use crate::notes::audiences;

const ROOMS_NAMED: usize = 10;

impl Service {
    pub(super) async fn forget_person(&self, id: &PersonId) -> Result<ForgetResponse, Status> {
        let audiences = audiences::to_forget(self.config.current().config(), id)?;
        let ids = audiences.iter().filter_map(|audience| match audience {
            Audience::Person(id) => Some(id.clone()),
            _ => None,
        });
        let mut person = Person { ids: ids.collect(), ..Person::default() };
        let (keeper, _held) = self.storage.keeper().await?;

        keeper.require_no_backup().await.map_err(store_status)?;

        // What names other things is removed after them, so that a second try can still find all.
        let person_ids: Vec<String> = person.ids.iter().map(ToString::to_string).collect();
        let ask_applications = |dry_run| {
            let (request, mut client) =
                (ForgetMemberRequest { person_ids: person_ids.clone(), dry_run }, self.clients.applications());
            async move { client.forget_member(request).await.map(Response::into_inner) }
        };
        person.other_names.extend(ask_applications(true).await?.audit_names);
        let (home, snapshot) = (self.home.clone(), self.config.current());
        let files = keeper.room_attachments(&person).await.map_err(store_status)?;
        let room_attachments = self.blocking(move || audiences::remove_attachments(&home, &snapshot, &files)).await?;
        // This comes before their own files, since it stops the turns that could still write some.
        let removed = keeper.forget(&person).await.map_err(store_status)?;

        let mut report = ForgetResponse {
            transcripts: removed.transcripts,
            turns: removed.turns,
            messages: removed.messages,
            approvals: removed.approvals,
            schedules: removed.schedules,
            tasks: removed.tasks,
            room_attachments,
            ..ForgetResponse::default()
        };
        for audience in audiences {
            let (home, snapshot, theirs) = (self.home.clone(), self.config.current(), audience.clone());
            report.agent_ids.extend(self.blocking(move || audiences::remove(&home, &snapshot, &theirs)).await?);
            self.retriever.forget(&audience).await?;
            consolidations::remove(&self.store, &audience).await.map_err(store_status)?;
            let id = audience.to_string();
            report.proposals +=
                self.workshop.remove(|it| it.scope.as_ref().is_some_and(|it| it.audience == id)).await?;
        }
        report.agent_ids.sort();
        report.agent_ids.dedup();

        report.audit_entries = keeper.forget_in_audit(&person, Timestamp::now()).await.map_err(store_status)?;
        let by_applications = ask_applications(false).await?;
        (report.removed_by_applications, report.unreached) = (by_applications.removed, by_applications.unreached);
        if !keeper.forget_in_redis_files().await.map_err(store_status)? {
            report
                .unreached
                .push("Redis's own files: it did not rewrite them. Run BGREWRITEAOF there, or ask its host.".into());
        }
        let rooms: Vec<String> = removed.rooms.iter().take(ROOMS_NAMED).map(Audience::to_string).collect();
        let lately = if rooms.is_empty() {
            String::new()
        } else {
            format!(" They have lately written in {}.", rooms.join(", "))
        };
        report.unreached.extend([
            format!(
                "Rooms' transcripts, notes, folders and older files, where their words are mixed with other people's, and \
                 the copy of a file that was saved with a reply to it.{lately}"
            ),
            "What others have written about them, GROUP_MEMORY.md, and shared folders.".to_owned(),
            "Backups, git history, Redis's snapshots and replicas, traces, the chat platform and the model providers."
                .to_owned(),
        ]);
        Ok(report)
    }
}
