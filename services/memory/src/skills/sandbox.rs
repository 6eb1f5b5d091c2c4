//! What an agent's sandbox has, as the tool service tells it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use guildhall_proto::memory::SkillState;
use guildhall_proto::tools::{InspectSandboxRequest, Software};
use guildhall_rpc::Clients;
use parking_lot::Mutex;
use tokio::runtime::Handle;

use super::{LocalSkill, gates};
use crate::View;

/// How long a program that was installed or removed can go unnoticed.
const FRESH: Duration = Duration::from_secs(30);
/// How long a turn waits to hear of a program that was never asked about.
const FIRST_WAIT: Duration = Duration::from_secs(2);
/// Of each kind. With at most 100 bytes to a name, this is within what the tool service takes.
const NAMES_AT_ONCE: usize = 150;

/// What was found of what was asked for.
#[derive(Debug, Default, Clone)]
pub struct Findings {
    pub programs: HashSet<String>,
    pub python_modules: HashSet<String>,
    pub node_packages: HashSet<String>,
    /// Empty if the agent can run commands.
    pub why_off: String,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Sandbox {
    clients: Clients,
    /// By agent.
    known: Arc<Mutex<HashMap<String, Known>>>,
}

struct Known {
    /// A program counts as there until the tool service says otherwise.
    has: HashMap<String, bool>,
    config_version: u64,
    asked: Instant,
}

impl Sandbox {
    pub fn new(clients: Clients) -> Self {
        Self { clients, known: Arc::default() }
    }

    /// Gates the skills whose declared programs are missing, by the last answer. Call it on a blocking thread.
    pub fn gate<S: AsMut<[LocalSkill]>>(&self, view: &View, mut skills: S) -> S {
        let is_open = |it: &&mut LocalSkill| it.state == SkillState::Ready && it.manifest.requires.are_gates;
        let open: Vec<_> = skills.as_mut().iter_mut().filter(is_open).collect();
        let required = open.iter().map(|it| &it.manifest.requires).flat_map(|it| it.bins.iter().chain(&it.any_bins));
        let missing = self.missing(view, required.collect());
        for skill in open {
            if let Some(program) = gates::missing_programs(&skill.manifest, |it| !missing.contains(it)).first() {
                skill.state = SkillState::Gated;
                skill.problem =
                    format!("needs the program {program}, which the sandbox lacks; see `guildhall skills list`");
            }
        }
        skills
    }

    fn missing(&self, view: &View, programs: HashSet<&String>) -> HashSet<String> {
        if programs.is_empty() {
            return HashSet::new();
        }
        let (agent, version) = (&view.agent().id, view.snapshot.version);
        let due = self.update(agent, version, |known| {
            let before = known.has.len();
            for program in &programs {
                known.has.entry((*program).clone()).or_insert(true);
            }
            let is_new = known.has.len() > before;
            (is_new || known.asked.elapsed() > FRESH).then(|| {
                known.asked = Instant::now();
                (is_new, Software { programs: known.has.keys().cloned().collect(), ..Software::default() })
            })
        });
        if let Some((is_new, wanted)) = due {
            let (sandbox, agent) = (self.clone(), agent.clone());
            let asking = tokio::spawn(async move {
                if let Err(why) = sandbox.inspect(agent, version, wanted).await {
                    tracing::warn!("skills are gated by the programs that the sandbox last had: {why}");
                }
            });
            if is_new {
                Handle::current().block_on(tokio::time::timeout(FIRST_WAIT, asking)).ok();
            }
        }
        self.update(agent, version, |known| known.has.iter().filter(|(_, has)| !**has).map(|it| it.0.clone()).collect())
    }

    /// A new config may give the sandbox other folders, so it starts afresh.
    fn update<T>(&self, agent: &str, config_version: u64, change: impl FnOnce(&mut Known) -> T) -> T {
        let fresh = || Known { has: HashMap::new(), config_version, asked: Instant::now() };
        let mut all = self.known.lock();
        let known = all.entry(agent.to_owned()).or_insert_with(fresh);
        if known.config_version < config_version {
            *known = fresh();
        }
        change(known)
    }

    /// Asks now. The prompt's gates follow the answer.
    pub async fn inspect(&self, agent_id: String, config_version: u64, wanted: Software) -> Result<Findings, String> {
        let findings = self.ask(&agent_id, "", &wanted).await?;
        let answers = wanted.programs.iter().map(|program| (program.clone(), findings.programs.contains(program)));
        self.update(&agent_id, config_version, |known| known.has.extend(answers));
        Ok(findings)
    }

    /// The same findings, with the packages that are in one skill's own home.
    pub async fn in_home_of(
        &self,
        agent_id: &str,
        skill: &str,
        wanted: Software,
        all: Findings,
    ) -> Result<Findings, String> {
        let own = self.ask(agent_id, skill, &Software { programs: Vec::new(), ..wanted }).await?;
        Ok(Findings { python_modules: own.python_modules, node_packages: own.node_packages, ..all })
    }

    async fn ask(&self, agent_id: &str, skill: &str, wanted: &Software) -> Result<Findings, String> {
        let lists = [&wanted.programs, &wanted.python_modules, &wanted.node_packages];
        let mut findings = Findings::default();
        for from in (0..lists.iter().map(|it| it.len()).fold(1, usize::max)).step_by(NAMES_AT_ONCE) {
            let [programs, python_modules, node_packages] =
                lists.map(|names| names.iter().skip(from).take(NAMES_AT_ONCE).cloned().collect());
            let wanted = Some(Software { programs, python_modules, node_packages });
            let answer = self
                .clients
                .tools()
                .inspect_sandbox(InspectSandboxRequest {
                    agent_id: agent_id.to_owned(),
                    wanted,
                    skill: skill.to_owned(),
                })
                .await;
            let answer = answer.map_err(|status| status.message().to_owned())?.into_inner();
            let found = answer.found.unwrap_or_default();
            findings.programs.extend(found.programs);
            findings.python_modules.extend(found.python_modules);
            findings.node_packages.extend(found.node_packages);
            findings.why_off = answer.why_off;
        }
        Ok(findings)
    }
}
