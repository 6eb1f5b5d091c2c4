//! The gRPC edge for skills and their proposals.

use guildhall_proto::memory::skill_service_server::SkillService;
use guildhall_proto::memory::{
    ApplyProposalRequest, ApplyProposalResponse, GetProposalRequest, GetProposalResponse, GetSkillRequest,
    GetSkillResponse, ListProposalsRequest, ListProposalsResponse, ListSkillsRequest, ListSkillsResponse, Proposal,
    ProposalState, ProposeSkillRequest, ProposeSkillResponse, RejectProposalRequest, RejectProposalResponse, Skill,
    SkillState, TrustSkillRequest, TrustSkillResponse,
};
use guildhall_rpc::paging::by_key;
use guildhall_rpc::require_operator;
use guildhall_store::Commit;
use tonic::{Request, Response, Status};

use super::{PAGES, Reply, Service};
use crate::skills::{self, trust, workshop};
use crate::{Error, View};

#[tonic::async_trait]
impl SkillService for Service {
    async fn list_skills(&self, request: Request<ListSkillsRequest>) -> Reply<ListSkillsResponse> {
        let ListSkillsRequest { agent_id, page_size, page_token } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let owned_view = view.clone();
        let all = self.blocking(move || Ok(skills::all(&owned_view))).await?;
        let (found, next_page_token) = by_key(all, PAGES.size(page_size), &page_token, |skill| skill.path.clone());
        let mut skills = Vec::new();
        for found in found {
            skills.push(trust::describe(&self.store, &view, found).await?);
        }
        Ok(Response::new(ListSkillsResponse { skills, next_page_token }))
    }

    async fn get_skill(&self, request: Request<GetSkillRequest>) -> Reply<GetSkillResponse> {
        let GetSkillRequest { agent_id, name } = request.into_inner();
        let (skill, instructions) = describe(self, &self.owner_view(&agent_id).await?, name).await?;
        Ok(Response::new(GetSkillResponse { skill: Some(skill), instructions }))
    }

    async fn trust_skill(&self, request: Request<TrustSkillRequest>) -> Reply<TrustSkillResponse> {
        require_operator(&request)?;
        let TrustSkillRequest { agent_id, name } = request.into_inner();
        let view = self.owner_view(&agent_id).await?;
        let (skill, _) = describe(self, &view, name).await?;
        if skill.version.is_empty() || skill.state() == SkillState::Broken {
            return Err(Status::failed_precondition(format!("{}: {}", skill.path, skill.problem)));
        }
        let mut commit = Commit::new();
        trust::set(&mut commit, &view, &skill.path, &skill.version)?;
        commit.run(&self.store).await.map_err(Error::from)?;
        Ok(Response::new(TrustSkillResponse { skill: Some(describe(self, &view, skill.path).await?.0) }))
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
        Ok(Response::new(ApplyProposalResponse { skill: Some(describe(self, &view, path).await?.0) }))
    }

    async fn reject_proposal(&self, request: Request<RejectProposalRequest>) -> Reply<RejectProposalResponse> {
        require_operator(&request)?;
        self.workshop.reject(&request.get_ref().id).await?;
        Ok(Response::new(RejectProposalResponse {}))
    }
}

/// The skill and its instructions.
async fn describe(service: &Service, view: &View, name_or_file: String) -> Result<(Skill, String), Error> {
    let owned_view = view.clone();
    let found = service.blocking(move || skills::get(&owned_view, &name_or_file)).await?;
    let instructions = found.instructions();
    Ok((trust::describe(&service.store, view, found).await?, instructions))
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
