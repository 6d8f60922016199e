<?xml version="1.0" encoding="utf-8"?>
<!-- Invented abstracts under invented PMIDs, in the layout of NLM's files. -->
<PubmedArticleSet>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000031</PMID>
    <Article>
      <ArticleTitle>Erlotinib resistance through MET.</ArticleTitle>
      <Abstract><AbstractText>Amplification of MET was found in tumours that progressed on erlotinib. Crizotinib inhibited phosphorylation of MET and AKT1. Mutations in EGFR persisted.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000032</PMID>
    <Article>
      <ArticleTitle>Doxorubicin injures the heart through TOP2B.</ArticleTitle>
      <Abstract><AbstractText>Mice were treated with doxorubicin for five weeks. Loss of TOP2B prevented the injury, as did dexrazoxane. Expression of p53 and BAX rose in the others.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000033</PMID>
    <Article>
      <ArticleTitle>IDH1 mutations in glioma.</ArticleTitle>
      <Abstract><AbstractText>Isocitrate dehydrogenase 1 (IDH1) was sequenced in 90 tumours. Patients with a mutation responded to temozolomide. Mutations in TP53 and ATRX were common.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000034</PMID>
    <Article>
      <ArticleTitle>Atorvastatin and inflammation.</ArticleTitle>
      <Abstract><AbstractText>We gave atorvastatin or placebo to 150 adults. Levels of IL-6 and CRP fell, and so did serum cholesterol. MRI showed smaller plaques.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000035</PMID>
    <Article>
      <ArticleTitle>STAT3 activation in liver cancer.</ArticleTitle>
      <Abstract><AbstractText>IL-6 activated JAK1 and STAT3 in liver cells. Sorafenib inhibited phosphorylation of STAT3. Knockdown of SOCS3 caused resistance to sorafenib.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000036</PMID>
    <Article>
      <ArticleTitle>Nicotine raises dopamine in the striatum.</ArticleTitle>
      <Abstract><AbstractText>Rats were given nicotine for two weeks. Expression of CHRNA4 and DRD1 rose. Varenicline blocked the effect.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000037</PMID>
    <Article>
      <ArticleTitle>KIT mutations and imatinib.</ArticleTitle>
      <Abstract><AbstractText>The KIT gene was sequenced by PCR in 48 stromal tumours. Most responded to imatinib. Tumours with mutations in PDGFRA needed sunitinib.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000038</PMID>
    <Article>
      <ArticleTitle>Resveratrol activates SIRT1.</ArticleTitle>
      <Abstract><AbstractText>Cells were treated with resveratrol or metformin. Activity of SIRT1 and AMPK increased. Uptake of glucose doubled.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000039</PMID>
    <Article>
      <ArticleTitle>NOTCH1 in leukaemia.</ArticleTitle>
      <Abstract><AbstractText>Mutations in NOTCH1 raised expression of MYC. Patients received dexamethasone and vincristine. Loss of PTEN predicted relapse.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
<PubmedArticle>
  <MedlineCitation>
    <PMID Version="1">900000040</PMID>
    <Article>
      <ArticleTitle>Clopidogrel response depends on CYP2C19.</ArticleTitle>
      <Abstract><AbstractText>Variants of CYP2C19 were typed in 400 patients. Carriers responded poorly to clopidogrel but well to aspirin. Bleeding was rare.</AbstractText></Abstract>
      <Language>eng</Language>
    </Article>
  </MedlineCitation>
</PubmedArticle>
</PubmedArticleSet>
