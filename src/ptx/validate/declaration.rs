//! Declarations of variables, and the headers of functions.

use std::rc::Rc;

use super::checker::Checker;
use super::gate::Gate;
use super::scope::{Role, Signature, Symbol, Variable};
use super::value::{Class, Type};
use crate::lexer::{Kind, Token};
use crate::syntax::{Parsed, about};
use crate::types::Space;

const MOST_CONSTANT_BYTES: u64 = 64 << 10;
const USUAL_PARAMETER_BYTES: u64 = 4352;
const MOST_PARAMETER_BYTES: u64 = 32764;
const LARGE_PARAMETERS: Gate = Gate::new(70, 8, 1);
const CLUSTERS: Gate = Gate::new(90, 7, 8);
/// Of a texture, a sampler or a surface.
const HANDLE: Type = Type { class: Class::Bits, bits: 64 };

pub struct Header<'a> {
    pub name: Token<'a>,
    pub signature: Rc<Signature>,
    /// Its results and its parameters.
    pub formals: Vec<(Token<'a>, Variable)>,
}

impl<'a> Checker<'a, '_> {
    /// A declaration of one or more names, with its `;`.
    pub fn variables(&mut self) -> Parsed<()> {
        let (first, is_outside) = (self.tokens.next, self.scopes.depth() == 0);
        let (template, is_extern) = self.attributes()?;
        if is_outside && template.space.is_none() && Gate::new(0, 3, 0).admits(self.dialect) {
            return Err(about(first, "declares a register outside a function"));
        }
        loop {
            let (name, members, variable) = self.declarator(template)?;
            let declared = self.scopes.declare(name, members, Symbol::Variable(variable));
            self.note(declared);
            if self.tokens.eat(b'=') {
                self.initializer(name, variable, is_extern)?;
            }
            let padded = variable.size.saturating_add(variable.alignment.max(16));
            let function = &mut self.function;
            match variable.space {
                Some(Space::Local) => function.local_bytes = function.local_bytes.saturating_add(padded),
                Some(Space::Shared) => {
                    function.shared_bytes = function.shared_bytes.saturating_add(variable.size)
                }
                Some(Space::Const) if !is_extern => self.add_constant(name, variable),
                _ => {}
            }
            if !self.tokens.eat(b',') {
                return self.tokens.expect(b';');
            }
        }
    }

    fn add_constant(&mut self, name: Token, variable: Variable) {
        let before = self.constant_bytes;
        self.constant_bytes = before.saturating_add(variable.size);
        if before <= MOST_CONSTANT_BYTES && self.constant_bytes > MOST_CONSTANT_BYTES {
            let why = format!(
                "brings the module's constants to {} bytes, and a GPU has room for {MOST_CONSTANT_BYTES}",
                self.constant_bytes
            );
            self.errors.push(about(name, why));
        }
    }

    /// Only its names are checked here. The loader works out its value.
    fn initializer(&mut self, name: Token, variable: Variable, is_extern: bool) -> Parsed<()> {
        if is_extern || !matches!(variable.space, Some(Space::Global | Space::Const)) {
            return Err(about(
                name,
                "cannot be initialized, as it is no .global or .const variable of this module",
            ));
        }
        let mut depth = 0usize;
        while self.tokens.next.kind != Kind::End
            && !self.tokens.next.is(b';')
            && (depth > 0 || !self.tokens.next.is(b','))
        {
            let token = self.tokens.take();
            match token.text {
                b"{" | b"(" => depth += 1,
                b"}" | b")" => depth = depth.saturating_sub(1),
                b"generic" | b"WARP_SZ" => {}
                // A sampler's fields have words for names and values.
                _ if self.tokens.eat(b'=') => _ = self.tokens.take(),
                _ if token.kind == Kind::Word => self.mention(token)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// What comes before the first name, and whether it has `.extern`.
    fn attributes(&mut self) -> Parsed<(Variable, bool)> {
        let (mut space, mut ty, mut elements, mut alignment) = (None, None, 1, 1);
        let (mut is_extern, mut is_pointer) = (false, false);
        while self.tokens.next.kind == Kind::Directive {
            let token = self.tokens.take();
            match &token.text[1..] {
                b"reg" if space.is_none() => space = Some(None),
                b"extern" => is_extern = true,
                b"visible" | b"weak" | b"common" => {}
                b"v2" => elements = 2,
                b"v4" => elements = 4,
                b"v8" => elements = 8,
                b"ptr" => is_pointer = true,
                b"texref" | b"samplerref" | b"surfref" => ty = ty.or(Some(HANDLE)),
                b"tex" => space = Some(Some(Space::Global)),
                b"attribute" => self.attribute()?,
                b"align" => {
                    let (number, value) = (self.tokens.next, self.tokens.literal()?);
                    if !value.is_power_of_two() {
                        return Err(about(number, "is not a power of two"));
                    }
                    alignment = if is_pointer { alignment } else { value };
                }
                word => match (Type::named(word), Space::named(word)) {
                    (Some(named), _)
                        if ty.is_none()
                            && named.class != Class::Packed
                            && named.bits != 2
                            && named.bits != 4 =>
                    {
                        ty = Some(named)
                    }
                    (_, Some(_)) if is_pointer => {}
                    (_, Some(named)) if space.is_none() => space = Some(Some(named)),
                    _ => return Err(about(token, "does not belong in this declaration")),
                },
            }
        }
        let space = space.ok_or_else(|| self.tokens.next.unexpected("a state space"))?;
        let ty = ty.ok_or_else(|| self.tokens.next.unexpected("a type"))?;
        if ty == Type::PREDICATE && space.is_some() {
            return Err(about(self.tokens.next, "is a predicate, which only a register can hold"));
        }
        let size = ty.bytes() * elements as u64;
        let alignment = alignment.max(size);
        Ok((Variable { space, ty, elements, is_array: false, size, alignment, role: Role::Plain }, is_extern))
    }

    /// The `(...)` of `.attribute`.
    fn attribute(&mut self) -> Parsed<()> {
        self.tokens.expect(b'(')?;
        self.tokens.skip_to(b")");
        self.tokens.expect(b')')
    }

    /// The name, the 8 of `%r<8>`, and the variable with its dimensions.
    fn declarator(&mut self, mut variable: Variable) -> Parsed<(Token<'a>, Option<u64>, Variable)> {
        let (name, mut members) = (self.tokens.name()?, None);
        if self.tokens.eat(b'<') {
            members = Some(self.tokens.literal()?);
            self.tokens.expect(b'>')?;
        }
        while self.tokens.eat(b'[') {
            let length = if self.tokens.next.is(b']') { 0 } else { self.tokens.integer()? };
            (variable.is_array, variable.size) = (true, variable.size.saturating_mul(length));
            self.tokens.expect(b']')?;
        }
        if variable.is_array && variable.space.is_none() {
            return Err(about(name, "is an array, which registers cannot form"));
        }
        Ok((name, members, variable))
    }

    /// From a function's first directive, or `.callprototype`, up to its body, its `;` or the end.
    pub fn header(&mut self) -> Parsed<Header<'a>> {
        let mut is_kernel = false;
        while self.tokens.next.kind == Kind::Directive {
            match self.tokens.take().text {
                b".attribute" => self.attribute()?,
                directive => is_kernel |= directive == b".entry",
            }
        }
        let results = self.formals(Role::Result)?;
        let name = self.tokens.name()?;
        let parameters = self.formals(Role::Parameter)?;
        let variables = |formals: &[(Token, Variable)]| formals.iter().map(|formal| formal.1).collect();
        let signature =
            Signature { results: variables(&results), parameters: variables(&parameters), is_kernel };
        self.directives(&signature)?;
        if is_kernel {
            let checked = self.check_kernel(name, &signature);
            self.note(checked);
        }
        Ok(Header { name, signature: Rc::new(signature), formals: [results, parameters].concat() })
    }

    fn formals(&mut self, role: Role) -> Parsed<Vec<(Token<'a>, Variable)>> {
        let mut formals = Vec::new();
        if !self.tokens.eat(b'(') {
            return Ok(formals);
        }
        while !self.tokens.eat(b')') {
            if !formals.is_empty() {
                self.tokens.expect(b',')?;
            }
            let (template, _) = self.attributes()?;
            let (name, _, variable) = self.declarator(template)?;
            if !matches!(variable.space, None | Some(Space::Param)) {
                return Err(about(name, "cannot be a parameter"));
            }
            formals.push((name, Variable { role, ..variable }));
        }
        Ok(formals)
    }

    /// Those between a function's parameters and its body.
    fn directives(&mut self, signature: &Signature) -> Parsed<()> {
        let mut block_size = None;
        while self.tokens.next.kind == Kind::Directive {
            let directive = self.tokens.take();
            let (is_for_kernels, gate) = match &directive.text[1..] {
                b"pragma" => {
                    self.tokens.skip_to(b";");
                    self.tokens.expect(b';')?;
                    continue;
                }
                b"maxntid" | b"reqntid"
                    if block_size.replace(directive.text).is_some_and(|other| other != directive.text) =>
                {
                    return Err(about(
                        directive,
                        "conflicts: a kernel cannot have both .maxntid and .reqntid",
                    ));
                }
                b"maxntid" | b"reqntid" | b"maxnreg" | b"minnctapersm" | b"maxnctapersm" => {
                    (true, Gate::OPEN)
                }
                b"reqnctapercluster" | b"explicitcluster" | b"maxclusterrank" => (true, CLUSTERS),
                b"blocksareclusters" => (true, CLUSTERS),
                b"noreturn" if signature.results.is_empty() => (false, Gate::new(0, 6, 4)),
                b"noreturn" => return Err(about(directive, "is on a function that has a result")),
                _ if self.dialect.is_recent() || directive.text.starts_with(b".abi_") => {
                    (signature.is_kernel, Gate::OPEN)
                }
                _ => return Err(about(directive, "is not a directive that a function can have")),
            };
            if is_for_kernels != signature.is_kernel {
                return Err(about(
                    directive,
                    if is_for_kernels { "is only for kernels" } else { "is not for kernels" },
                ));
            }
            self.require(gate, directive)?;
            while self.tokens.next.kind == Kind::String || self.tokens.next.is(b',') {
                self.tokens.take();
            }
            if self.tokens.next.kind == Kind::Number {
                let numbers = self.tokens.list(|tokens| tokens.literal())?;
                if directive.text == b".maxnreg" {
                    self.function.most_registers = numbers[0].try_into().ok();
                }
                if numbers.contains(&0) && block_size == Some(directive.text) {
                    return Err(about(directive, "needs numbers above 0"));
                }
            }
        }
        Ok(())
    }

    fn check_kernel(&self, name: Token, signature: &Signature) -> Parsed<()> {
        if !signature.results.is_empty() || signature.parameters.iter().any(|each| each.space.is_none()) {
            return Err(about(name, "is a kernel, which has no result, and only parameters in .param"));
        }
        let bytes = signature.parameters.iter().fold(0u64, |end, parameter| {
            end.checked_next_multiple_of(parameter.alignment).unwrap_or(end).saturating_add(parameter.size)
        });
        let (most, cure) = match LARGE_PARAMETERS.admits(self.dialect) {
            true => (MOST_PARAMETER_BYTES, ""),
            false => (USUAL_PARAMETER_BYTES, " before PTX 8.1 and sm_70"),
        };
        match bytes > most {
            true => Err(about(
                name,
                format!("has {bytes} bytes of parameters, and a kernel may have {most}{cure}"),
            )),
            false => Ok(()),
        }
    }
}
