"""Field knowledge: what documents call themselves in their titles, and what contracts call their parties."""

from rag.text.language import word_set

# A German title may end in one of these, as "Mietvertrag" does. The first kind that fits is taken.
KIND_WORDS = {
    "annual report": "annual report, geschäftsbericht, jahresbericht, rapport annuel, informe anual",
    "quarterly report": "quarterly report, interim report, quartalsbericht, zwischenbericht",
    "minutes": "minutes, meeting notes, sitzungsprotokoll, procès-verbal, compte rendu",
    "invoice": "invoice, rechnung, facture, factura, fattura, factuur",
    "contract": "agreement, contract, lease, nda, addendum, deed, indenture, memorandum of understanding, "
    "terms and conditions, vertrag, vereinbarung, contrat, contrato, contratto, overeenkomst, договор, 合同",
    "manual": "manual, guide, handbook, instructions, handbuch, anleitung, manuel, mode d'emploi, manuale",
    "policy": "policy, code of conduct, richtlinie",
    "CV": "curriculum vitae, résumé, lebenslauf",
    "syllabus": "syllabus",
    "plan": "strategic plan, business plan, project plan, action plan",
    "report": "report, assessment, bericht, rapport, informe",
}
_BY_SHAPE = "article, court filing, earnings release, email, filing, letter, memo, paper, slides, spreadsheet"
KINDS = sorted([*KIND_WORDS, *_BY_SHAPE.split(", ")], key=str.lower)

ROLES = word_set(
    "advertiser adviser advisor affiliate agency agent applicant assignee assignor athlete author bank "
    "bidder borrower broker business buyer carrier client company consultant contractor corporation "
    "counterparty customer dealer developer discloser disclosee distributor employee employer endorser "
    "entity executive franchisee franchisor fund guarantor holder host institution insured insurer inventor "
    "investor issuer landlord lender lessee lessor licensee licensor manager manufacturer member merchant "
    "operator owner parent participant partner party principal producer promoter provider publisher "
    "purchaser receiver recipient representative reseller retailer seller servicer shareholder shipper "
    "sponsor subcontractor subscriber subsidiary supplier talent target tenant trust trustee underwriter "
    "university user vendor auftraggeber auftraggeberin auftragnehmer auftragnehmerin vermieter vermieterin "
    "mieter mieterin käufer käuferin verkäufer verkäuferin arbeitgeber arbeitgeberin arbeitnehmer "
    "arbeitnehmerin kunde kundin lieferant lieferantin lizenzgeber lizenznehmer darlehensgeber "
    "darlehensnehmer bailleur locataire preneur prestataire fournisseur vendeur acheteur arrendador "
    "arrendatario comprador vendedor proveedor cliente"
)
# Of those, the ones that also end real names.
BODIES = word_set("agency bank business company corporation fund institution partner trust university")
# Terms that a preamble defines for other things, or for all the parties.
NO_PARTY = word_set(
    "agreement contract amendment addendum lease nda date party parties you your we us our it name "
    "information material materials purpose product products service services territory term transaction "
    "business site act plan premises property project representatives affiliates undersigned prc usa "
    "road street avenue boulevard"
)

# In a title, they say which sort of manual or report it is, and not whose.
SORTS = word_set(
    "user user's user’s users owner's owner’s owners quick start installation instruction operating "
    "operation operator's service reference staff employee student technical product safety the a an our "
    "final annual"
)
PUBLIC_BODIES = word_set(
    "agency bureau commission council department institute ministry office society university"
)
# Names that any maker's manual may be full of.
STANDARDS = word_set(
    "android bluetooth ethernet hdmi internet iphone linux macos windows wifi wlan displayport figure table "
    "chapter section appendix english"
)
# Employers of a paper's authors whose names hold no word such as "University".
LABS = word_set(
    "adobe alibaba amazon anthropic apple baidu bytedance cohere deepmind facebook google huawei intel meta "
    "microsoft nvidia openai salesforce samsung tencent"
)
