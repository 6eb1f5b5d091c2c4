//! The gRPC edge for skills and their proposals.

use guildhall_proto::memory::skill_service_server::SkillService;
use guildhall_proto::memory::*;
use guildhall_rpc::paging::by_key;
use guildhall_rpc::require_operator;
use guildhall_store::Commit;
use tonic::{Request, Response, Status};

use super::{PAGES, Reply, Service};
use crate::skills::needs::{self, Needs};
use crate::skills::{self, LocalSkill, install, readiness, trust, workshop};
use crate::{Error, View};

#[tonic::async_trait]
impl SkillService for Service {
    async fn list_skills(&self, request: Request<ListSkillsRequest>) -> Reply<ListSkillsResponse> {
        let ListSkillsRequest { agent_id, page_size, page_token } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let (cache, owned_view) = (self.skill_cache.clone(), view.clone());
        let all = self.blocking(move || Ok(cache.find(&owned_view))).await?;
        let (found, next_page_token) = by_key(all, PAGES.size(page_size), &page_token, |skill| skill.path.clone());
        let mut studied = Vec::new();
        for found in found {
            studied.push(self.study(&view, found).await?);
        }
        Ok(Response::new(ListSkillsResponse { skills: self.judge(&view, studied).await, next_page_token }))
    }

    async fn get_skill(&self, request: Request<GetSkillRequest>) -> Reply<GetSkillResponse> {
        let GetSkillRequest { agent_id, name } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let (service, owned_view) = (self.clone(), view.clone());
        let find = move || {
            let found = skills::get(&owned_view, &service.skill_cache.find(&owned_view), &name)?;
            Ok(service.sandbox.gate(&owned_view, [found]))
        };
        let [found] = self.blocking(find).await?;
        let skill = trust::describe(&self.store, &self.skill_versions, &view, &found).await?;
        let (instructions, advice) = (found.instructions(), found.advice(&view));
        Ok(Response::new(GetSkillResponse { skill: Some(skill), instructions, advice }))
    }

    async fn check_skill(&self, request: Request<CheckSkillRequest>) -> Reply<CheckSkillResponse> {
        let CheckSkillRequest { agent_id, name, as_confirmed } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let (found, needs, mut skill) = self.study_named(&view, name).await?;
        if as_confirmed {
            can_be_trusted(&skill)?;
            skill = readiness::as_confirmed(&view, &found, &needs, skill.version);
        }
        let instructions = found.instructions();
        Ok(Response::new(CheckSkillResponse {
            skill: self.judge(&view, vec![(found, needs, skill)]).await.pop(),
            instructions,
        }))
    }

    async fn install_skill(&self, request: Request<InstallSkillRequest>) -> Reply<InstallSkillResponse> {
        require_operator(&request)?;
        let request = request.into_inner();
        let view = self.owner_view(&request.agent_id).await?;
        let is_trial = request.validate_only;
        let install::Plan { found, needs, version, replaces, .. } =
            install::run(&self.workshop, &view, request).await?;
        let studied = if is_trial {
            let skill = Skill { trusted: false, ..readiness::as_confirmed(&view, &found, &needs, version) };
            (found, needs, skill)
        } else {
            self.study_named(&view, found.path).await?
        };
        Ok(Response::new(InstallSkillResponse { skill: self.judge(&view, vec![studied]).await.pop(), replaces }))
    }

    async fn trust_skill(&self, request: Request<TrustSkillRequest>) -> Reply<TrustSkillResponse> {
        require_operator(&request)?;
        let TrustSkillRequest { agent_id, name, confirmed_version } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let (_, needs, skill) = self.study_named(&view, name).await?;
        can_be_trusted(&skill)?;
        let mut commit = Commit::new();
        if confirmed_version.is_empty() {
            trust::set(&mut commit, &view, &skill.path, &skill.version)?;
        } else if confirmed_version == skill.version {
            trust::confirm(&mut commit, &view, &skill.path, &skill.version, &needs.hosts)?;
        } else {
            return Err(Status::aborted(format!("{} has changed since it was shown; look at it again", skill.path)));
        }
        commit.run(&self.store).await.map_err(Error::from)?;
        Ok(Response::new(TrustSkillResponse { skill: self.judged(&view, skill.path).await? }))
    }

    async fn propose_skill(&self, request: Request<ProposeSkillRequest>) -> Reply<ProposeSkillResponse> {
        let view = self.view_for(&request, |it| &it.scope).await?;
        let request = request.into_inner();
        Ok(Response::new(ProposeSkillResponse { proposal: Some(self.workshop.propose(&view, &request).await?) }))
    }

    async fn list_proposals(&self, request: Request<ListProposalsRequest>) -> Reply<ListProposalsResponse> {
        let ListProposalsRequest { include_decided, page_size, page_token } = request.into_inner();
        let mut all = self.workshop.all().await?;
        all.retain(|proposal| include_decided || proposal.decide_time.is_none());
        let (stored, next_page_token) = by_key(all, PAGES.size(page_size), &page_token, workshop::order);
        let mut proposals = Vec::new();
        for proposal in stored {
            let brief = Proposal { content: String::new(), base_content: String::new(), ..proposal };
            proposals.push(with_staleness(self, brief).await?);
        }
        Ok(Response::new(ListProposalsResponse { proposals, next_page_token }))
    }

    async fn get_proposal(&self, request: Request<GetProposalRequest>) -> Reply<GetProposalResponse> {
        let proposal = with_staleness(self, self.workshop.get(&request.get_ref().id).await?).await?;
        Ok(Response::new(GetProposalResponse { diff: workshop::diff(&proposal), proposal: Some(proposal) }))
    }

    async fn apply_proposal(&self, request: Request<ApplyProposalRequest>) -> Reply<ApplyProposalResponse> {
        require_operator(&request)?;
        let proposal = self.workshop.get(&request.get_ref().id).await?;
        let view = self.owner_view(&proposal.scope.unwrap_or_default().agent_id).await?;
        let path = self.workshop.apply(&view, &proposal.id).await?;
        Ok(Response::new(ApplyProposalResponse { skill: self.judged(&view, path).await? }))
    }

    async fn reject_proposal(&self, request: Request<RejectProposalRequest>) -> Reply<RejectProposalResponse> {
        require_operator(&request)?;
        self.workshop.reject(&request.get_ref().id).await?;
        Ok(Response::new(RejectProposalResponse {}))
    }
}

type Studied = (LocalSkill, Needs, Skill);

impl Service {
    async fn study(&self, view: &View, found: LocalSkill) -> Result<Studied, Error> {
        let (owned_view, owned) = (view.clone(), found.clone());
        let needs = self.blocking(move || Ok(needs::of_folder(&owned_view, &owned))).await?;
        let skill = trust::describe(&self.store, &self.skill_versions, view, &found).await?;
        Ok((found, needs, skill))
    }

    async fn study_named(&self, view: &View, name_or_file: String) -> Result<Studied, Error> {
        let (cache, owned_view) = (self.skill_cache.clone(), view.clone());
        let found = self.blocking(move || skills::get(&owned_view, &cache.find(&owned_view), &name_or_file)).await?;
        self.study(view, found).await
    }

    /// Adds what each needs and lacks. The sandbox is asked once for all.
    async fn judge(&self, view: &View, studied: Vec<Studied>) -> Vec<Skill> {
        if studied.is_empty() {
            return Vec::new();
        }
        let wanted = readiness::wanted(studied.iter().map(|(found, needs, _)| (&*found.manifest, needs)));
        let sandbox = self.sandbox.inspect(view.agent().id.clone(), view.snapshot.version, wanted).await;
        let mut judged = Vec::new();
        for (found, needs, skill) in studied {
            let own = match sandbox.as_ref().ok().filter(|_| readiness::has_own_home(view, &skill, &needs)) {
                Some(all) => {
                    let wanted = readiness::wanted([(&*found.manifest, &needs)].into_iter());
                    Some(self.sandbox.in_home_of(&view.agent().id, &skill.name, wanted, all.clone()).await)
                }
                None => None,
            };
            judged.push(readiness::judge(view, &found, &needs, own.as_ref().unwrap_or(&sandbox), skill));
        }
        judged
    }

    async fn judged(&self, view: &View, path: String) -> Result<Option<Skill>, Error> {
        Ok(self.judge(view, vec![self.study_named(view, path).await?]).await.pop())
    }
}

fn can_be_trusted(skill: &Skill) -> Result<(), Status> {
    if skill.version.is_empty() || skill.state() == SkillState::Broken {
        return Err(Status::failed_precondition(format!("{}: {}", skill.path, skill.problem)));
    }
    Ok(())
}

/// A waiting proposal is stale if its skill has changed, or its agent is gone.
async fn with_staleness(service: &Service, mut proposal: Proposal) -> Result<Proposal, Error> {
    if proposal.state() != ProposalState::Pending {
        return Ok(proposal);
    }
    let scope = proposal.scope.clone().unwrap_or_default();
    let view = async { service.view(&scope.agent_id.as_str().into(), scope.audience.parse()?).await }.await;
    let judged = service.blocking(move || {
        if view.map_or(true, |view| workshop::is_stale(&view, &proposal)) {
            proposal.set_state(ProposalState::Stale);
        }
        Ok(proposal)
    });
    judged.await
}
