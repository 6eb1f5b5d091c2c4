//! The guild over gRPC.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use guildhall_domain::{PersonId, Platform};
use guildhall_proto::workflow::guild_service_server::GuildService;
use guildhall_proto::workflow::*;
use guildhall_rpc::paging::{self, PageLimits};
use guildhall_rpc::{Caller, store_status};
use guildhall_store::Commit;
use tonic::{Request, Response, Status};

use crate::chat::answers;
use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::{Engine, no_other_writes};
use crate::error::GuildError;
use crate::manuscript::{Draft, MAX_FILES};
use crate::records::{self, StoredAnswer};
use crate::rules::submission::{SubmissionExt, id_in, id_of, language_of};
use crate::rules::{Actor, Input, Principal, State};
use crate::wording::{Say, Wording};
use crate::{act, analytics, briefing, findings, posts, report, submit};

const MAX_REQUEST_ID_BYTES: usize = 256;
const MAX_CSV_BYTES: usize = 16 << 20;
const LEDGER_PAGES: PageLimits = PageLimits { default: 100, max: 1000 };

type Answer<T> = Result<Response<T>, Status>;

pub struct Service(pub Arc<Engine>);

#[tonic::async_trait]
impl GuildService for Service {
    async fn submit(&self, request: Request<SubmitRequest>) -> Answer<SubmitResponse> {
        let context = self.0.context()?;
        let actor = actor(&request, &context, &request.get_ref().as_member, "")?;
        let SubmitRequest { request_id, text, files, submission_id, fiction, changes, .. } = request.into_inner();
        if files.len() > MAX_FILES {
            return Err(Status::invalid_argument(format!("at most {MAX_FILES} files may come with a text")));
        }
        let thread = context.rules.rooms.iter().next().map(|(channel, rooms)| {
            posts::room_address(
                channel,
                rooms,
                rooms.fiction.as_ref().filter(|_| fiction).unwrap_or(&rooms.submissions),
            )
        });
        let replaces = Some(submission_id).filter(|id| !id.is_empty());
        let draft = Draft { text, files, fiction, changes, replaces, thread, ..Draft::default() };
        let stored = stored_answer(&actor, &request_id)?;
        let on_commit = |commit: &mut Commit, outcome: &Outcome| stored.write(commit, &response(outcome));
        let answer =
            self.once(&context, &stored, Box::pin(submit::submit(&self.0, &context, actor, draft, on_commit))).await?;
        let submission = records::submission(&self.0.store, &answer.submission_id).await.map_err(store_status)?;
        Ok(Response::new(SubmitResponse { submission, text: answer.text }))
    }

    async fn act(&self, request: Request<ActRequest>) -> Answer<ActResponse> {
        let (context, asked) = (self.0.context()?, request.get_ref());
        let actor = actor(&request, &context, &asked.as_member, &asked.agent_id)?;
        let action = asked.action.clone().and_then(|action| action.kind);
        let action =
            action.ok_or_else(|| Status::invalid_argument("`action` is not set; set it to what should be done"))?;
        let stored = stored_answer(&actor, &asked.request_id)?;
        let on_commit = |commit: &mut Commit, outcome: &Outcome| stored.write(commit, &response(outcome));
        self.once(&context, &stored, act::act(&self.0, &context, actor, action, on_commit)).await.map(Response::new)
    }

    async fn get_submission(&self, request: Request<GetSubmissionRequest>) -> Answer<GetSubmissionResponse> {
        let (context, who, _) = self.reader(&request).await?;
        let (store, id) = (&self.0.store, id_in(&request.get_ref().id));
        let found = records::submission(store, &id).await.map_err(store_status)?;
        let found = found.ok_or_else(|| Status::not_found(context.say(Say::NoSuchSubmission.with("id", &id))))?;
        let text = records::text(store, &id).await.map_err(store_status)?;
        let readable = report::readable(&found, &context.wording, language_of(found.text()));
        let summary = findings::under(answers::summary(&context, &found), &found, &context.wording, context.language);
        let summary = format!("{summary}\n\n{readable}");
        Ok(Response::new(GetSubmissionResponse { submission: Some(shown_to(&who, found)), text, summary }))
    }

    async fn list_submissions(&self, request: Request<ListSubmissionsRequest>) -> Answer<ListSubmissionsResponse> {
        let ((_, who, _), asked, store) = (self.reader(&request).await?, request.get_ref(), &self.0.store);
        let count = records::count(store).await.map_err(store_status)?;
        let (page, next_page_token) = page_from_end(count, &asked.page_token, PageLimits::USUAL.size(asked.page_size))?;
        let ids: Vec<String> = page.rev().map(|position| id_of(position + 1)).collect();
        let mut found = records::submissions(store, &ids).await.map_err(store_status)?;
        found.retain(|it| {
            (asked.stage == 0 || asked.stage == it.stage) && (asked.author.is_empty() || asked.author == it.author)
        });
        let submissions = found.into_iter().map(|it| shown_to(&who, it)).collect();
        Ok(Response::new(ListSubmissionsResponse { submissions, next_page_token }))
    }

    async fn list_members(&self, request: Request<ListMembersRequest>) -> Answer<ListMembersResponse> {
        let (_, who, state) = self.reader(&request).await?;
        let shown = |member: Member| match who.is_admin() || who.is(&member.id) {
            true => member,
            false => {
                let Member { id, name, role, status, domains, earned, .. } = member;
                Member { id, name, role, status, domains, earned, ..Member::default() }
            }
        };
        let mut members: Vec<Member> = state.members.values().cloned().map(shown).collect();
        members.sort_by_key(|member| Reverse(member.earned));
        Ok(Response::new(ListMembersResponse { members }))
    }

    async fn list_ledger(&self, request: Request<ListLedgerRequest>) -> Answer<ListLedgerResponse> {
        let ((_, who, _), asked, store) = (self.reader(&request).await?, request.get_ref(), &self.0.store);
        if !(asked.member_id.is_empty() || who.is_admin() || who.is(&asked.member_id)) {
            return Err(Status::permission_denied("a member sees only their own points"));
        }
        let length = records::ledger_length(store).await.map_err(store_status)?;
        let (page, next_page_token) = page_from_end(length, &asked.page_token, LEDGER_PAGES.size(asked.page_size))?;
        let mut rows = records::ledger(store, page).await.map_err(store_status)?;
        rows.retain(|row| {
            (asked.member_id.is_empty() || asked.member_id == row.member_id)
                && (who.is_admin() || who.is(&row.member_id))
        });
        rows.reverse();
        Ok(Response::new(ListLedgerResponse { rows, next_page_token }))
    }

    async fn import_analytics(&self, request: Request<ImportAnalyticsRequest>) -> Answer<ImportAnalyticsResponse> {
        // Figures become points, so only the operator may import them. An admin may not.
        guildhall_rpc::require_operator(&request)?;
        let (context, csv) = (self.0.context()?, request.into_inner().csv);
        if csv.len() > MAX_CSV_BYTES {
            return Err(Status::invalid_argument("the CSV is over 16 MiB; import fewer days at a time"));
        }
        let published = records::all_submissions(&self.0.store).await.map_err(store_status)?;
        let (referrers, zone) = (context.rules.impact.ai_referrers.clone(), context.snapshot.config().timezone());
        let read = tokio::task::spawn_blocking(move || analytics::read(&csv, &published, &referrers, &zone)).await;
        let import = read.map_err(|error| Status::internal(error.to_string()))?;
        let import = import.map_err(|error| Status::invalid_argument(error.describe(context.language)))?;
        let notes = import.notes.iter().map(|note| note.describe(context.language)).collect();
        let submission_ids = import.figures.keys().cloned().collect();
        let changed = self.0.change(&context, Input::Measured(import.figures), no_other_writes).await;
        changed.map_err(|error| error.into_status(&context))?;
        Ok(Response::new(ImportAnalyticsResponse { submission_ids, rows_left_out: import.left_out, notes }))
    }

    async fn get_wording(&self, _: Request<GetWordingRequest>) -> Answer<GetWordingResponse> {
        let wording = Wording::of_home(&self.0.home).map_err(|error| Status::failed_precondition(error.to_string()))?;
        Ok(Response::new(GetWordingResponse { json: format!("{:#}", wording.to_json()) }))
    }

    async fn vouch(&self, request: Request<VouchRequest>) -> Answer<VouchResponse> {
        require_service_or_operator(&request)?;
        let VouchRequest { account, is_bot } = request.into_inner();
        Ok(Response::new(VouchResponse { known: self.0.is_creators_account(&account.into(), is_bot).await? }))
    }

    async fn brief(&self, request: Request<BriefRequest>) -> Answer<BriefResponse> {
        require_service_or_operator(&request)?;
        let briefing = briefing::brief(&self.0, &request.into_inner().event.unwrap_or_default()).await?;
        Ok(Response::new(BriefResponse { briefing }))
    }
}

impl Service {
    /// A repeat gets the first answer, even one that was given while this call was under way.
    async fn once(
        &self,
        context: &Context,
        stored: &StoredAnswer,
        change: impl Future<Output = Result<Outcome, GuildError>>,
    ) -> Result<ActResponse, Status> {
        let first = async || stored.read(&self.0.store).await.map_err(store_status);
        if let Some(answer) = first().await? {
            return Ok(answer);
        }
        match change.await {
            Ok(outcome) => Ok(response(&outcome)),
            Err(error) => first().await?.ok_or_else(|| error.into_status(context)),
        }
    }

    /// Lets in members, owners, the operator and our services. The state that it returns has only the members.
    async fn reader<T>(&self, request: &Request<T>) -> Result<(Context, Principal, State), Status> {
        let context = self.0.context()?;
        let actor = if require_service_or_operator(request).is_ok() {
            Actor::Operator
        } else {
            actor(request, &context, "", "")?
        };
        let members = self.0.roster.members(&self.0.store).await.map_err(store_status)?;
        let state = State { members, ..State::default() };
        let who = actor.principal(&state).and_then(|who| match who.is_owner {
            true => Ok(who),
            false => who.require_member().map(drop).map(|()| who),
        });
        let who = who.map_err(|refusal| Status::permission_denied(context.say(refusal)))?;
        Ok((context, who, state))
    }
}

fn actor<T>(request: &Request<T>, context: &Context, as_member: &str, agent_id: &str) -> Result<Actor, Status> {
    match (Caller::of(request)?, as_member, agent_id) {
        (Caller::Operator, "", "") => Ok(Actor::Operator),
        (Caller::Operator, member, "") => Ok(Actor::For(member.into())),
        (Caller::Service, "", agent) if !agent.is_empty() => Ok(Actor::Agent(agent.into())),
        (Caller::Holder { name, .. }, "", "") => Ok(context.person(PersonId::new(Platform::API, name))),
        _ => Err(Status::permission_denied(
            "only the operator acts for a member, and only Guildhall's own services act for an agent",
        )),
    }
}

fn require_service_or_operator<T>(request: &Request<T>) -> Result<(), Status> {
    match Caller::of(request)? {
        Caller::Holder { .. } => {
            Err(Status::permission_denied("only the operator and Guildhall's own services may make this call"))
        }
        _ => Ok(()),
    }
}

fn stored_answer(actor: &Actor, request_id: &str) -> Result<StoredAnswer, Status> {
    if request_id.len() > MAX_REQUEST_ID_BYTES {
        return Err(Status::invalid_argument(format!("`request_id` may have at most {MAX_REQUEST_ID_BYTES} bytes")));
    }
    Ok(StoredAnswer::new(actor, request_id))
}

fn response(outcome: &Outcome) -> ActResponse {
    let submission_id = outcome.subject.as_ref().map(|subject| subject.id.clone()).unwrap_or_default();
    ActResponse { text: [&outcome.answers[..], &outcome.news[..]].concat().join("\n\n"), submission_id }
}

/// Only an admin sees why a push failed, since that can name the team's hosts and paths.
fn shown_to(who: &Principal, mut submission: Submission) -> Submission {
    if let Some(publication) = submission.publication.as_mut().filter(|_| !who.is_admin()) {
        publication.failure.clear();
    }
    submission
}

/// The positions of one page, counting back from the newest of `length` records, and the next page's token.
fn page_from_end(length: u64, token: &str, size: usize) -> Result<(Range<u64>, String), Status> {
    let end = if token.is_empty() { length } else { length.min(paging::offset(token)? as u64) };
    let start = end.saturating_sub(size as u64);
    Ok((start..end, if start > 0 { start.to_string() } else { String::new() }))
}
