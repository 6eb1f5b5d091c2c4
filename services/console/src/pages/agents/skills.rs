//! An agent's skills, what keeps each from working, and the trust in it.

use axum::Form;
use guildhall_proto::memory::skill_service_client::SkillServiceClient;
use guildhall_proto::memory::{ListSkillsRequest, Skill, SkillState, TrustSkillRequest};
use guildhall_rpc::{Channel, Role};

use super::{editor, find, frame};
use crate::fields::Fields;
use crate::pages::{Done, saved};
use crate::reader::t;
use crate::ui::*;
use crate::visit::{Visit, ask};

const PAGE_SIZE: u32 = 25;

fn client(visit: &Visit) -> SkillServiceClient<Channel> {
    SkillServiceClient::new(visit.clients.channel(Role::Memory))
}

pub async fn page(visit: Visit, query: Fields) -> Shown {
    let id = &find(&visit, &query.get("agent"))?.id;
    let request = ListSkillsRequest { agent_id: id.clone(), page_size: PAGE_SIZE, page_token: query.get("page") };
    let skills: Part = ask(client(&visit).list_skills(request)).await.map(|page| {
        let skills: Html = page.skills.iter().map(|skill| view(id, skill)).collect();
        html![skills.or(empty(t!("no-skills"))), pager(&query, "page", &page.next_page_token)]
    });
    let new = search("/agents/edit").hidden("agent", id).text("skill", t!("new-skill-name"), "").required();
    let new = group("toolbar", new.buttons([(t!("write-skill"), "", "")]));
    Ok(frame(&visit, id, "/agents/skills", html![panel(skills), new]))
}

fn view(agent: &str, skill: &Skill) -> Html {
    let hosts = skill.needs.as_ref().map(|needs| needs.hosts.clone()).unwrap_or_default();
    let is_offered = matches!(skill.state(), SkillState::Ready | SkillState::Lacking) && !skill.version.is_empty();
    let trust = (is_offered && (!skill.trusted || hosts.iter().any(|host| !skill.hosts.contains(host)))).then(|| {
        let trust = form("/agents/skills").hidden("agent", agent).hidden("name", &skill.name);
        html![
            hint(t!("trust-hint")),
            facts([(t!("skill-hosts"), list(hosts.iter().map(code)))]),
            trust.hidden("version", &skill.version).buttons([(t!("trust-skill"), "", "")]),
        ]
    });
    // Those of the team's shared folders are read-only.
    let edit = (skill.path.starts_with("skills/") && skill.state() != SkillState::Broken)
        .then(|| link(&editor::address(agent, "", &format!("{}/SKILL.md", skill.path)), t!("edit")));
    let files = link(&href("/agents/files", &[("agent", agent), ("path", &skill.path)]), t!("files"));
    let troubles = [&skill.problem].into_iter().chain(&skill.lacks).map(|it| notice(Tone::Warn, ticked(it)));
    let body =
        html![group("", &skill.description), troubles.collect::<Html>(), trust, group("links", html![edit, files])];
    item(html![&skill.name, state(skill.state())], body)
}

pub async fn trust(visit: Visit, Form(fields): Form<Fields>) -> Done {
    let (agent_id, name, confirmed_version) = (fields.get("agent"), fields.get("name"), fields.get("version"));
    let next = href("/agents/skills", &[("agent", &agent_id)]);
    ask(client(&visit).trust_skill(TrustSkillRequest { agent_id, name, confirmed_version })).await?;
    Ok(saved(&next))
}
