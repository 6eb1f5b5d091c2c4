//! The guild over gRPC.

use std::cmp::Reverse;

use guildhall_proto::workflow::guild_service_server::GuildService;
use guildhall_proto::workflow::*;
use guildhall_rpc::{Caller, store_status};
use guildhall_store::Commit;
use tonic::{Request, Response, Status};

use super::chat::answers;
use super::desk::{Done, Failure, Setting};
use super::manuscript::{Draft, MAX_FILES};
use super::records::{self, Receipt};
use super::rules::submission::{Tracked, id_in, id_of, language_of};
use super::rules::{Actor, Input, Standing, State, is_creator};
use super::wording::{Say, Wording};
use super::{Guild, analytics, briefing, posts, report};

const MAX_REQUEST_ID_BYTES: usize = 256;
const MAX_CSV_BYTES: usize = 16 << 20;

type Answer<T> = Result<Response<T>, Status>;

#[tonic::async_trait]
impl GuildService for Guild {
    async fn submit(&self, request: Request<SubmitRequest>) -> Answer<SubmitResponse> {
        let setting = self.0.setting()?;
        let actor = actor(&request, &setting, &request.get_ref().as_member, "")?;
        let SubmitRequest { request_id, text, files, submission_id, fiction, changes, .. } = request.into_inner();
        if files.len() > MAX_FILES {
            return Err(Status::invalid_argument(format!("at most {MAX_FILES} files come with a text")));
        }
        let thread = setting.rules.rooms.iter().next().map(|(channel, rooms)| {
            posts::room_address(
                channel,
                rooms,
                rooms.fiction.as_ref().filter(|_| fiction).unwrap_or(&rooms.submissions),
            )
        });
        let replaces = Some(submission_id).filter(|id| !id.is_empty());
        let draft = Draft { text, files, fiction, changes, replaces, thread, ..Draft::default() };
        let receipt = receipt(&actor, &request_id)?;
        let seal = |commit: &mut Commit, done: &Done| receipt.write(commit, &told(done));
        let answer = self.once(&setting, &receipt, self.0.submit(&setting, actor, draft, seal)).await?;
        let submission = records::submission(&self.0.store, &answer.submission_id).await.map_err(store_status)?;
        Ok(Response::new(SubmitResponse { submission, text: answer.text }))
    }

    async fn act(&self, request: Request<ActRequest>) -> Answer<ActResponse> {
        let (setting, asked) = (self.0.setting()?, request.get_ref());
        let actor = actor(&request, &setting, &asked.as_member, &asked.agent_id)?;
        let action = asked.action.clone().and_then(|action| action.kind);
        let action = action.ok_or_else(|| Status::invalid_argument("`action` says what to do, and is not set"))?;
        let receipt = receipt(&actor, &asked.request_id)?;
        let seal = |commit: &mut Commit, done: &Done| receipt.write(commit, &told(done));
        self.once(&setting, &receipt, self.0.change(&setting, Input::Act(actor, action), seal)).await.map(Response::new)
    }

    async fn get_submission(&self, request: Request<GetSubmissionRequest>) -> Answer<GetSubmissionResponse> {
        let (setting, who, _) = self.reader(&request).await?;
        let (store, id) = (&self.0.store, id_in(&request.get_ref().id));
        let found = records::submission(store, &id).await.map_err(store_status)?;
        let found = found.ok_or_else(|| Status::not_found(setting.say(Say::NoSuchSubmission.with("id", &id))))?;
        let text = records::content(store, &id).await.map_err(store_status)?.text;
        let readable = report::readable(&found, &setting.wording, language_of(found.text()));
        let summary = format!("{}\n\n{readable}", answers::summary(&setting, &found));
        Ok(Response::new(GetSubmissionResponse { submission: Some(shown_to(&who, found)), text, summary }))
    }

    async fn list_submissions(&self, request: Request<ListSubmissionsRequest>) -> Answer<ListSubmissionsResponse> {
        let ((_, who, _), asked, store) = (self.reader(&request).await?, request.get_ref(), &self.0.store);
        let count = records::count(store).await.map_err(store_status)?;
        let (start, end, next_page_token) = page(count, &asked.page_token, asked.page_size, 50, 200)?;
        let ids: Vec<String> = (start + 1..=end).rev().map(id_of).collect();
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
        let mut members: Vec<Member> = state.members.into_values().map(shown).collect();
        members.sort_by_key(|member| Reverse(member.earned));
        Ok(Response::new(ListMembersResponse { members }))
    }

    async fn list_ledger(&self, request: Request<ListLedgerRequest>) -> Answer<ListLedgerResponse> {
        let ((_, who, _), asked, store) = (self.reader(&request).await?, request.get_ref(), &self.0.store);
        if !(asked.member_id.is_empty() || who.is_admin() || who.is(&asked.member_id)) {
            return Err(Status::permission_denied("a member sees only their own points"));
        }
        let length = records::ledger_length(store).await.map_err(store_status)?;
        let (start, end, next_page_token) = page(length, &asked.page_token, asked.page_size, 100, 1000)?;
        let mut rows = records::ledger(store, start, end).await.map_err(store_status)?;
        rows.retain(|row| {
            (asked.member_id.is_empty() || asked.member_id == row.member_id)
                && (who.is_admin() || who.is(&row.member_id))
        });
        rows.reverse();
        Ok(Response::new(ListLedgerResponse { rows, next_page_token }))
    }

    async fn import_analytics(&self, request: Request<ImportAnalyticsRequest>) -> Answer<ImportAnalyticsResponse> {
        // Figures turn into points, so they are the operator's to give and no admin's.
        guildhall_rpc::require_operator(&request)?;
        let (setting, csv) = (self.0.setting()?, request.into_inner().csv);
        if csv.len() > MAX_CSV_BYTES {
            return Err(Status::invalid_argument("the CSV is over 16 MiB; import fewer days at a time"));
        }
        let published = records::all_submissions(&self.0.store).await.map_err(store_status)?;
        let (referrers, zone) = (setting.rules.impact.ai_referrers.clone(), setting.snapshot.config().timezone());
        let read = tokio::task::spawn_blocking(move || analytics::read(&csv, &published, &referrers, &zone)).await;
        let import = read.map_err(|error| Status::internal(error.to_string()))?;
        let import = import.map_err(|error| Status::invalid_argument(error.to_string()))?;
        let submission_ids = import.figures.keys().cloned().collect();
        let changed = self.0.change(&setting, Input::Measured(import.figures), |_: &mut Commit, _: &Done| ()).await;
        changed.map_err(|failure| status(&setting, failure))?;
        Ok(Response::new(ImportAnalyticsResponse { submission_ids, rows_left_out: import.left_out }))
    }

    async fn get_wording(&self, _: Request<GetWordingRequest>) -> Answer<GetWordingResponse> {
        let wording = Wording::of_home(&self.0.home).map_err(|error| Status::failed_precondition(error.to_string()))?;
        Ok(Response::new(GetWordingResponse { json: format!("{:#}", wording.to_json()) }))
    }

    async fn vouch(&self, request: Request<VouchRequest>) -> Answer<VouchResponse> {
        require_staff(&request)?;
        let VouchRequest { account, is_bot } = request.into_inner();
        Ok(Response::new(VouchResponse { known: self.knows(&account, is_bot).await? }))
    }

    async fn brief(&self, request: Request<BriefRequest>) -> Answer<BriefResponse> {
        require_staff(&request)?;
        let briefing = self.facts_for(&request.into_inner().event.unwrap_or_default()).await?;
        Ok(Response::new(BriefResponse { briefing }))
    }
}

impl Guild {
    pub(crate) async fn knows(&self, account: &str, is_bot: bool) -> Result<bool, Status> {
        let members = records::members(&self.0.store).await.map_err(store_status)?;
        let has_it =
            |member: &Member| (if is_bot { &member.bots } else { &member.accounts }).iter().any(|it| it == account);
        Ok(members.iter().any(|member| is_creator(member) && has_it(member)))
    }

    pub(crate) async fn facts_for(&self, event: &guildhall_proto::common::Event) -> Result<String, Status> {
        let setting = self.0.setting()?;
        briefing::brief(&self.0, &setting, event).await.map_err(|failure| status(&setting, failure))
    }

    /// A repeat gets the first answer, even one that was given while this call was under way.
    async fn once(
        &self,
        setting: &Setting,
        receipt: &Receipt,
        change: impl Future<Output = Result<Done, Failure>>,
    ) -> Result<ActResponse, Status> {
        let first = async || receipt.read(&self.0.store).await.map_err(store_status);
        if let Some(answer) = first().await? {
            return Ok(answer);
        }
        match change.await {
            Ok(done) => Ok(told(&done)),
            Err(failure) => first().await?.ok_or_else(|| status(setting, failure)),
        }
    }

    /// The records are for members and those who run the team. The state holds the members alone.
    async fn reader<T>(&self, request: &Request<T>) -> Result<(Setting, Standing, State), Status> {
        let setting = self.0.setting()?;
        let actor = if require_staff(request).is_ok() { Actor::Operator } else { actor(request, &setting, "", "")? };
        let members = records::members(&self.0.store).await.map_err(store_status)?;
        let state = State { members: members.into_iter().map(|it| (it.id.clone(), it)).collect(), ..State::default() };
        let who = actor.standing(&state).and_then(|who| match who.is_owner {
            true => Ok(who),
            false => who.require_member().map(drop).map(|()| who),
        });
        let who = who.map_err(|refusal| Status::permission_denied(setting.say(refusal)))?;
        Ok((setting, who, state))
    }
}

fn actor<T>(request: &Request<T>, setting: &Setting, as_member: &str, agent_id: &str) -> Result<Actor, Status> {
    match (Caller::of(request)?, as_member, agent_id) {
        (Caller::Operator, "", "") => Ok(Actor::Operator),
        (Caller::Operator, member, "") => Ok(Actor::For(member.into())),
        (Caller::Service, "", agent) if !agent.is_empty() => Ok(Actor::Agent(agent.into())),
        (Caller::Holder { name, .. }, "", "") => {
            let account = format!("api:{name}");
            Ok(Actor::Person { is_owner: setting.snapshot.config().is_owner(&account), account })
        }
        _ => Err(Status::permission_denied(
            "only the operator acts for a member, and only the tool service for an agent",
        )),
    }
}

fn require_staff<T>(request: &Request<T>) -> Result<(), Status> {
    match Caller::of(request)? {
        Caller::Holder { .. } => Err(Status::permission_denied("this call is for the router")),
        _ => Ok(()),
    }
}

fn receipt(actor: &Actor, request_id: &str) -> Result<Receipt, Status> {
    if request_id.len() > MAX_REQUEST_ID_BYTES {
        return Err(Status::invalid_argument(format!("`request_id` has at most {MAX_REQUEST_ID_BYTES} bytes")));
    }
    Ok(Receipt::new(&actor.label(), request_id))
}

fn told(done: &Done) -> ActResponse {
    let submission_id = done.subject.as_ref().map(|subject| subject.id.clone()).unwrap_or_default();
    ActResponse { text: [&done.answers[..], &done.news[..]].concat().join("\n\n"), submission_id }
}

fn status(setting: &Setting, failure: Failure) -> Status {
    match failure {
        Failure::Refused(refusal) => Status::failed_precondition(setting.say(refusal)),
        Failure::Broken(status) => status,
    }
}

/// Why a push failed can name the team's hosts and paths.
fn shown_to(who: &Standing, mut submission: Submission) -> Submission {
    if let Some(publication) = submission.publication.as_mut().filter(|_| !who.is_admin()) {
        publication.failure.clear();
    }
    submission
}

/// Counting back from the newest of `length` records: where the page starts and ends, and the next page's token.
fn page(length: u64, token: &str, size: u32, usual: u32, most: u32) -> Result<(u64, u64, String), Status> {
    let end = if token.is_empty() { Ok(length) } else { token.parse() };
    let end = end.map_err(|_| Status::invalid_argument("`page_token` is not one that this list gave"))?.min(length);
    let start = end.saturating_sub(if size == 0 { usual } else { size.min(most) }.into());
    Ok((start, end, if start > 0 { start.to_string() } else { String::new() }))
}
