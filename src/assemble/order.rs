//! The order of variables: each after those that its initializer names.

use foldhash::{HashMap, HashSet};

use super::{Part, part};
use crate::ptx::lexer::{self, Lexer, Token};
use crate::ptx::statement::{Kind, Statement};

/// Both lists hold indices of statements.
pub struct Order<'a> {
    pub variables: Vec<usize>,
    /// Names that an initializer uses before their definition, which no order avoids.
    pub forward: Vec<(usize, Token<'a>)>,
}

impl<'a> Order<'a> {
    pub fn of(text: &'a [u8], statements: &[Statement<'a>]) -> Self {
        let graph = Graph::new(text, statements);
        let variables = graph
            .rings_in_postorder((0..statements.len()).filter(|&i| part(&statements[i]) == Part::Variables));

        let mut printed = vec![false; statements.len()];
        let mut declared: Option<HashSet<&[u8]>> = None;
        let mut forward = Vec::new();
        for &user in &variables {
            for &(used, name) in graph.uses(user).iter().filter(|(used, _)| !printed[*used]) {
                // A function that the input defines first needs a prototype once it is printed last.
                if statements[used].body.is_some() && used > user {
                    continue;
                }
                let declarations = statements.iter().filter(|s| part(s) == Part::Declarations);
                let declared = declared
                    .get_or_insert_with(|| declarations.flat_map(Statement::names).map(|n| n.text).collect());
                if declared.insert(name) {
                    forward.extend(
                        statements[used].names().find(|token| token.text == name).map(|token| (used, token)),
                    );
                }
            }
            printed[user] = true;
        }
        Self { variables, forward }
    }
}

/// For each statement, the definitions that its initializer names, left to right.
struct Graph<'s, 'a> {
    statements: &'s [Statement<'a>],
    uses: Vec<(usize, &'a [u8])>,
    first_use: Vec<usize>,
}

impl<'s, 'a> Graph<'s, 'a> {
    fn new(text: &'a [u8], statements: &'s [Statement<'a>]) -> Self {
        let mut definitions = HashMap::default();
        for (index, statement) in statements.iter().enumerate().filter(|(_, s)| part(s) != Part::Declarations)
        {
            for name in statement.names() {
                definitions.entry(name.text).or_insert(index);
            }
        }
        let mut graph = Self { statements, uses: Vec::new(), first_use: vec![0] };
        for statement in statements {
            let tokens = statement.initializer.iter().flat_map(|range| Lexer::within(text, range.clone()));
            let mut declared_here = statement.further_names.iter().peekable();
            for word in tokens.filter(|token| token.kind == lexer::Kind::Word) {
                if declared_here.next_if(|name| name.offset == word.offset).is_none() {
                    graph.uses.extend(definitions.get(word.text).map(|&used| (used, word.text)));
                }
            }
            graph.first_use.push(graph.uses.len());
        }
        graph
    }

    fn uses(&self, index: usize) -> &[(usize, &'a [u8])] {
        &self.uses[self.first_use[index]..self.first_use[index + 1]]
    }

    /// Depth first from each root, with the members of a ring together and in input order, so that
    /// assembling again keeps them so. This is Tarjan's algorithm, on a stack of its own because a
    /// chain may be millions long.
    fn rings_in_postorder(&self, roots: impl Iterator<Item = usize>) -> Vec<usize> {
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
