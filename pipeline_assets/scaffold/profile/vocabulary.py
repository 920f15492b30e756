"""What the words of a header say of its column, in English, German, Portuguese, Spanish and French."""

import re
from enum import Enum
from functools import lru_cache

from pipeline_assets.names import without_accents


class Topic(Enum):
    """Each is a pattern for whole words. German joins its words, so some take any start or end."""

    CODE = (
        r"[puw]?id|ids|bin|uuid|key|code|codigo|sku|ean|upc|gtin|isbn|barcode|zip|zipcode|postcode|postal|plz|cep|iban|bic|blz"
        r"|\w*phone|tel|telefon\w*|mobile|fax|ref|reference|\w*referenz|\w*nummer|numero|badge|serial|last ?4"
        r"|\w+(?:number|code)|cod[a-z]{5,}|flag|via$|(?:cost|profit) cent(?:re|er)"
        r"|digits|ziffern|suffix|kostenstelle|\w*schlussel|mcc|(?:no|nr|num|number)(?! of)|^n(?= )"
        r"|(?:account|\w*konto|card|check|cheque|invoice|order|receipt|slip|beleg|document|doc|docto|folio|table)$"
    )
    MONEY = (
        r"amounts?|amt|\w*total|totals|sales|revenue|takings|income|costs?|expenses?|fees?|tax|taxes|vat|gross|net"
        r"|paid|payments?|debits?|credits?|deposits?|withdrawals?|discounts?|refunds?|refunded|shipping|tips?|price"
        r"|balance|budget|profit|spent|money|\w*betrag|\w*umsatz|soll|haben|saldo|\w*preis|valor|importe|montant|preco"
        r"|prix|precio|цена|faturamento"
    )
    NET = r"net|nett?o|liquido"
    FEE = r"^(?:fees?|gebuhr(?:en)?|comision|commission|frais|tarifa)$"
    SALES_TAX = r"(?:vat|gst|mwst|ust|iva|tva|btw)$"
    MINOR_UNIT = r"(?<!per )cents?|pence|pennies|centavos"
    COUNT = (
        r"qty|quantity\w*|count|units|pieces|pcs|items|stock|(?:no|number) of|menge|anzahl|quantidade|cantidad|quantite"
        r"|qte|^qtd|количество"
    )
    RATE = (
        r"\w*price\w*|цена|unitari[oa]|\w*preis|preco|precio|prix|unit|each|sold for|per|rate|ratio"
        r"|(?<!\d )pct|percent|percentage|share|margin"
        r"|avg|average|mean|median|(?<!time )(?<!duration )min|max|fx|koers"
        r"|\w*kurs|(?!\w*umsatz|absatz)\w*satz|taxa|tasa|taux|msrp|rrp"
    )
    BALANCE = (
        r"balance|bal|\w*saldo|solde|kontostand|guthaben|running|on hand|in stock|level|odometer|reading"
        r"|(?:opening|closing|beginning|ending|previous|present)(?= ?(?:stock|inventory|qty|quantity|cash|float|$))"
    )
    STOCK = r"on hand|in stock|^stock$|(?:stock|inventory) (?:value|level|count)"
    TO_DATE = r"cumulative|cum|kumuliert|acumulad[oa]|cumul|[ym]td|(?<=. )qtd|(?:year|month|quarter|week) to date"
    UNIT = r"^(?:units?|uom|unit of measure|einheit|unidade?|unite)$"
    LEVEL = (
        r"temp|temperature|humidity|moisture|pressure|speed|score|rating|rank|age|lat|latitude|lon|lng|longitude"
        r"|angle|direction|version|size|scale|unscaled"
    )
    PERIOD = r"(?:^|fiscal |calendar |exp )(?:year|month|quarter|week|day|weekday|hour|jahr|monat|kw|ano|mes)$"
    DURATION = r"duration|worked|hours|hrs|elapsed|spent|length|overtime|break|total|dauer|stunden|horas"
    SPEED = r"speed|wind|ws|velocity|gust"
    WEIGHT = r"weight|mass|kg|lbs?|peso|gewicht"
    CURRENCY = r"currency|ccy|curr|wahrung|waehrung|moeda|moneda|devise|валюта"
    ACCOUNT = r"account|iban|auftragskonto|konto|card|store|shop|location"
    PARTY = (
        r"customer|client\w?|buyer|seller|supplier|vendor|payee|payer|counterparty|merchant|company|contact|farmer"
        r"|member|employee|donor|tenant|recipient|beneficiary|billing|kunde|lieferant|\w*empfanger|auftraggeber"
        r"|fornecedor|proveedor|fournisseur"
    )
    SALE = r"customer|client|guest|buyer|patient|appointment|booking|reservation|check in"
    STATUS = r"status|state|estado|statut|stato|situacao|etat|статус|result|(?:交易|支付|当前|订单)?状态"
    DELIVERY = r"fulfil\w*|ship\w*|deliver\w*|dispatch\w*"
    DIRECTION = r"type|direction|side|sign|indicator|dc|cd|d c|c d|dr|cr|debit|credit|soll|haben|s h|in out|af bij"
    REMARK = r"remarks?|notes?|comments?|bemerkung\w*|observa\w+"
    TIP = r"tips?|gratuity|trinkgeld|gorjeta|propina|pourboire"
    METHOD = r"method|card|payment|tender|funding"
    DOCUMENT = (
        r"invoice|order|receipt|bill|transaction|ticket|rechnung\w*|beleg\w*|fatura|factura|facture|pedido|pesanan"
    )
    AHEAD = r"due|expir\w+|until|deadline|renew\w*|next|valid to|planned|scheduled|expected|maturity|fallig\w*"
    BIRTH = r"born|birth\w*|dob|geburt\w*|nascimento|nacimiento|naissance"
    VALIDITY = r"valid|effective"
    BOUND = r"start|begin|end|period|statement"
    EDIT = r"updated?|modified|edited|synced"
    MOMENT = r"created|updated|modified|time|timestamp|ts|epoch|date|at|on"
    BOOKING = r"created|(?:transaction|order|sale|booking|invoice) date|^date$|^datum$|buchung\w*"


_INCOME = (
    r"sales?|sales (?:invoice|receipt)|payment|income|revenue|takings|money in|ingresos?|receitas?|entradas?|vente"
    r"|ven[dt]as?|recette|verkauf|umsatz|einzahlung|einnahmen?|inkomsten|entrat[ae]|pemasukan|收入|収入|receive(?:-\w+)?|accrec|przych[oó]d"
)
INCOME = rf"(?i)^(?:{_INCOME})$"
MONEY_IN = rf"(?i)^(?:{_INCOME}|invoice|charge|receipts)$"
MONEY_OUT = (
    r"(?i)^(?:refund|return|void|(?:sales )?credit (?:note|memo)|chargeback|payout|purchases?|expenses?|expenditure"
    r"|bill|gastos?|egresos?|despesas?|sa[ií]das?|salidas?|compras?|devoluci[oó]n|reembolso|achat|d[eé]pense"
    r"|outgoings|spending|costs|money out|remboursement|avoir|ausgaben?|auszahlung|einkauf|storno|retoure|gutschrift"
    r"|uitgaven|uscit[ae]|pengeluaran|支出|spend(?:-\w+)?|accpay|wydatek)$"
)
"""Kinds of records, as a column or a sheet's name gives them."""


@lru_cache(maxsize=65_536)
def words_of(header: str) -> list[str]:
    """`unitPrice (€)` is `unit` and `price`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).replace("%", " pct ")
    spaced = re.sub(r"#(?![^\W\d_])", " no ", spaced)  # Some banks start each header with one.
    return re.findall(r"[^\W_]+", without_accents(spaced))


@lru_cache(maxsize=65_536)
def is_about(header: str, *topics: Topic) -> bool:
    text = " ".join(words_of(header))
    return any(re.search(rf"\b(?:{topic.value})\b", text) for topic in topics)
