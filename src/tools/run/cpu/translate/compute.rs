//! Instructions that are described by a formula.

use std::rc::Rc;

use super::super::code::{CARRY, Code, FOURTH, Op, Slot, ZERO};
use super::super::isa::{Formula, Rule, is_video};
use super::super::syntax::{Operand, Parsed, Scalar};
use super::operand::split_suffix;
use super::quick::quick_op;
use super::{Translator, Value, op};

/// What a mnemonic stands for, worked out once for each function that uses it.
pub struct Recipe {
    formula: Formula,
    quick: Option<Op>,
}

impl<'a> Translator<'_, 'a> {
    pub(super) fn compute(&mut self, text: &'a str) -> Parsed<()> {
        // What we lack may also have operands that we can't read; its name says more.
        let recipe = if is_video(text) { None } else { Some(self.recipe(text)?) };
        let mut operands = self.tokens.operands(false)?;
        let recipe = match recipe {
            Some(recipe) => recipe,
            None => Rc::new(self.video_recipe(text, &mut operands)?),
        };
        let Recipe { formula, quick } = &*recipe;
        if operands.len() != formula.sources.len() + 1 {
            return Err(self.malformed(&format!("{} operands", formula.sources.len() + 1)));
        }

        let mut sources = [Value::of(ZERO); 4];
        for ((source, operand), &ty) in sources.iter_mut().zip(&operands[1..]).zip(&formula.sources) {
            *source = self.value(operand, ty)?;
        }
        if formula.reads_carry {
            sources[formula.sources.len()] = Value::of(CARRY);
        }
        let (d, second) = self.destination_pair(&operands[0], formula.result)?;
        let [a, b, c, fourth] = sources;
        let inputs = Op { c: self.hold(c)?, ..op(Code::Compute, d, self.hold(a)?, b) };
        if formula.sources.len() + usize::from(formula.reads_carry) == 4 {
            self.copy(FOURTH, fourth);
        }

        let extra = match second {
            Some(slot) => {
                Some((slot, formula.second.as_ref().ok_or_else(|| self.malformed("one destination"))?))
            }
            None => formula.carry.as_ref().map(|rule| (CARRY, rule)),
        };
        match (extra, quick) {
            // Either result may overwrite a source of the other.
            (Some((slot, rule)), _) => {
                let held = self.temporary()?;
                self.apply(rule, held, inputs);
                self.apply(&formula.rule, d, inputs);
                self.copy(slot, Value::of(held));
            }
            (None, Some(quick)) => {
                let immediate = inputs.immediate.wrapping_add(quick.immediate);
                self.emit(Op { code: quick.code, detail: quick.detail, immediate, ..inputs });
            }
            (None, None) => self.apply(&formula.rule, d, inputs),
        }
        Ok(())
    }

    fn apply(&mut self, rule: &Rule, d: Slot, inputs: Op) {
        self.emit(Op { d, target: self.tables.rules.len() as u32, ..inputs });
        self.tables.rules.push(rule.clone());
    }

    fn recipe(&mut self, text: &'a str) -> Parsed<Rc<Recipe>> {
        if let Some(recipe) = self.formulas.get(text) {
            return Ok(recipe.clone());
        }
        let formula = Formula::of(text, &[]).ok_or_else(|| self.unsupported())?;
        Ok(self.formulas.entry(text).or_insert(Rc::new(Recipe { formula, quick: quick_op(text) })).clone())
    }

    /// Moves the selectors from the operands into the formula.
    fn video_recipe(&self, text: &str, operands: &mut [Operand<'a>]) -> Parsed<Recipe> {
        let mut selectors = vec![""; operands.len()];
        for (operand, selector) in operands.iter_mut().zip(&mut selectors) {
            if let Operand::Scalar(Scalar::Name(name, _)) = operand
                && let (register, suffix) = split_suffix(*name)
                && suffix.len() > 1
            {
                (*name, *selector) = (register, suffix);
            }
        }
        Ok(Recipe { formula: Formula::of(text, &selectors).ok_or_else(|| self.unsupported())?, quick: None })
    }
}
