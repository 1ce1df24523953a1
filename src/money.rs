//! Exact amounts of one currency, written `0.40 USD`.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

/// Far above any budget, and far enough below `Decimal`'s range that sums stay exact.
const MOST: i64 = 1_000_000_000_000_000;
const MOST_DECIMALS: u32 = 9;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Money {
    pub amount: Decimal,
    pub currency: String,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "`{0}` is not an amount: write digits with a decimal point and no separators, then a three-letter currency, \
     such as `1250.50 USD`"
)]
pub struct BadMoney(String);

impl FromStr for Money {
    type Err = BadMoney;

    fn from_str(text: &str) -> Result<Self, BadMoney> {
        let bad = || BadMoney(text.to_owned());
        let [amount, currency] = text.split_whitespace().collect::<Vec<_>>()[..] else { return Err(bad()) };
        let amount = Decimal::from_str_exact(amount).map_err(|_| bad())?;
        let in_range = amount.is_sign_positive() && amount <= MOST.into() && amount.scale() <= MOST_DECIMALS;
        let is_currency = currency.len() == 3 && currency.bytes().all(|byte| byte.is_ascii_alphabetic());
        (in_range && is_currency).then(|| Self { amount, currency: currency.to_ascii_uppercase() }).ok_or_else(bad)
    }
}

impl fmt::Display for Money {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.amount, self.currency)
    }
}

impl TryFrom<String> for Money {
    type Error = BadMoney;

    fn try_from(text: String) -> Result<Self, BadMoney> {
        text.parse()
    }
}

impl From<Money> for String {
    fn from(money: Money) -> Self {
        money.to_string()
    }
}

/// A budget and what has been committed against it, always in one currency.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Purse {
    pub budget: Option<Money>,
    pub spent: Option<Money>,
}

impl Purse {
    pub fn left(&self) -> Option<Money> {
        let spent = self.spent.as_ref().map_or(Decimal::ZERO, |spent| spent.amount);
        self.budget.as_ref().map(|budget| Money { amount: budget.amount - spent, currency: budget.currency.clone() })
    }

    pub fn covers(&self, price: &Money) -> bool {
        self.left().is_some_and(|left| left.currency == price.currency && left.amount >= price.amount)
    }

    pub fn charge(&mut self, price: &Money) {
        match &mut self.spent {
            Some(spent) => spent.amount += price.amount,
            None => self.spent = Some(price.clone()),
        }
    }

    pub fn refund(&mut self, price: &Money) {
        self.spent.iter_mut().for_each(|spent| spent.amount -= price.amount);
        self.spent.take_if(|spent| spent.amount.is_zero());
    }
}

#[cfg(test)]
mod tests {
    use super::{Money, Purse};

    fn money(text: &str) -> Money {
        text.parse().unwrap()
    }

    #[test]
    fn three_tenths_fit_a_budget_of_three_tenths_exactly() {
        let mut purse = Purse { budget: Some(money("0.3 usd")), spent: None };
        for _ in 0..3 {
            assert!(purse.covers(&money("0.1 USD")));
            purse.charge(&money("0.1 USD"));
        }
        assert!(!purse.covers(&money("0.000000001 USD")));
    }

    #[test]
    fn another_currency_is_never_covered() {
        assert!(!Purse { budget: Some(money("100 USD")), spent: None }.covers(&money("1 EUR")));
    }

    #[test]
    fn ambiguous_amounts_are_refused() {
        for text in ["1,250 USD", "$5", "5", "-1 USD", "5 dollars", "1e3 USD", "1 000 USD", ""] {
            assert!(text.parse::<Money>().is_err(), "{text}");
        }
    }
}
