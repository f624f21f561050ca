//! The order of variables: each after those that its initializer names.

use foldhash::{HashMap, HashSet};

use crate::ptx::lexer::Token;
use crate::ptx::statement::{Kind, Space, Statement};

/// Which of the three parts of an object a statement goes to.
#[derive(PartialEq)]
pub enum Part {
    Declarations,
    Variables,
    Bodies,
}

pub fn part(statement: &Statement) -> Part {
    match statement.kind {
        Kind::Variable(Space::Global | Space::Const) if statement.is_definition() => Part::Variables,
        Kind::Loc => Part::Bodies,
        _ if statement.body.is_some() => Part::Bodies,
        _ => Part::Declarations,
    }
}

/// Statements go by their indices.
pub struct Order<'a> {
    pub variables: Vec<usize>,
    /// Those of aliases first, then those of variables, each in the order of printing.
    pub forward: Vec<Forward<'a>>,
}

/// A name that is used before its definition is printed, and has no declaration.
pub struct Forward<'a> {
    pub user: usize,
    pub definition: usize,
    pub name: Token<'a>,
}

impl<'a> Order<'a> {
    pub fn of(text: &'a [u8], statements: &[Statement<'a>]) -> Self {
        let graph = Graph::new(text, statements);
        let indices = || 0..statements.len();
        let variables =
            graph.cycles_in_postorder(indices().filter(|&index| part(&statements[index]) == Part::Variables));
        let aliases = indices().filter(|&index| statements[index].kind == Kind::Alias);

        let mut printed = vec![false; statements.len()];
        let mut declared: Option<HashSet<&[u8]>> = None;
        let mut forward = Vec::new();
        for user in aliases.chain(variables.iter().copied()) {
            for &(definition, name) in graph.uses(user).iter().filter(|(used, _)| !printed[*used]) {
                // Only a function that the input defines first loses its declaration by our order.
                if statements[definition].body.is_some() && definition > user {
                    continue;
                }
                if declared.get_or_insert_with(|| declared_names(statements)).insert(name.text) {
                    forward.push(Forward { user, definition, name });
                }
            }
            printed[user] = true;
        }
        Self { variables, forward }
    }
}

fn declared_names<'a>(statements: &[Statement<'a>]) -> HashSet<&'a [u8]> {
    let declarations = statements.iter().filter(|statement| part(statement) == Part::Declarations);
    declarations.flat_map(Statement::names).map(|name| name.text).collect()
}

/// For each variable and alias, the definitions that it names, left to right.
struct Graph<'s, 'a> {
    statements: &'s [Statement<'a>],
    uses: Vec<(usize, Token<'a>)>,
    first_use: Vec<usize>,
}

impl<'s, 'a> Graph<'s, 'a> {
    fn new(text: &'a [u8], statements: &'s [Statement<'a>]) -> Self {
        let mut definitions = HashMap::default();
        // In the order of the output, so that a name defined twice means the same when assembled again.
        for wanted in [Part::Variables, Part::Bodies] {
            for (index, statement) in statements.iter().enumerate().filter(|(_, s)| part(s) == wanted) {
                for name in statement.names() {
                    definitions.entry(name.text).or_insert((index, name));
                }
            }
        }
        let mut graph = Self { statements, uses: Vec::new(), first_use: vec![0] };
        for (index, statement) in statements.iter().enumerate() {
            // A use of one of its names must not move it before the first definition of another.
            if part(statement) == Part::Variables && !statement.further_names.is_empty() {
                let firsts = statement.names().filter_map(|name| definitions.get(name.text));
                graph.uses.extend(firsts.filter(|(first, _)| *first != index));
            }
            let most = match statement.kind {
                Kind::Alias => 1,
                _ if statement.initializer.is_some() => usize::MAX,
                _ => 0,
            };
            let mut declared_here = statement.further_names.iter().peekable();
            for word in statement.mentions(text).take(most) {
                if declared_here.next_if(|name| name.offset == word.offset).is_none() {
                    graph.uses.extend(definitions.get(word.text));
                }
            }
            graph.first_use.push(graph.uses.len());
        }
        graph
    }

    fn uses(&self, index: usize) -> &[(usize, Token<'a>)] {
        &self.uses[self.first_use[index]..self.first_use[index + 1]]
    }

    /// Depth first from each root, with the members of a cycle together and in input order, so that
    /// assembling again keeps them so. This is Tarjan's algorithm, on a stack of its own because a
    /// chain may be millions long.
    fn cycles_in_postorder(&self, roots: impl Iterator<Item = usize>) -> Vec<usize> {
        const UNSEEN: usize = usize::MAX - 1;
        const DONE: usize = usize::MAX;
        // While a variable waits: the lowest place in `waiting` that it is known to reach.
        let mut reach = vec![UNSEEN; self.statements.len()];
        let (mut order, mut waiting, mut path) = (Vec::new(), Vec::new(), Vec::new());
        for root in roots {
            let mut entering = Some(root).filter(|&root| reach[root] == UNSEEN);
            loop {
                if let Some(variable) = entering.take() {
                    reach[variable] = waiting.len();
                    path.push((variable, waiting.len(), 0));
                    waiting.push(variable);
                }
                let Some((variable, place, next)) = path.last_mut() else { break };
                match self.uses(*variable).get(*next) {
                    Some(&(used, _)) if !matches!(self.statements[used].kind, Kind::Variable(_)) => {
                        *next += 1
                    }
                    Some(&(used, _)) if reach[used] == UNSEEN => entering = Some(used),
                    Some(&(used, _)) => {
                        reach[*variable] = reach[*variable].min(reach[used]);
                        *next += 1;
                    }
                    None => {
                        if reach[*variable] == *place {
                            waiting[*place..].sort_unstable();
                            order.extend(waiting.drain(*place..).inspect(|&member| reach[member] = DONE));
                        }
                        path.pop();
                    }
                }
            }
        }
        order
    }
}
