{% import "parts.html" as parts %}
{% set points = QUESTIONS | length %}
<?xml version="1.0" encoding="UTF-8"?>
<questestinterop xmlns="http://www.imsglobal.org/xsd/ims_qtiasiv1p2">
<assessment ident="{{ quiz }}" title="{{ title }}">
<section ident="root_section">
<section ident="{{ quiz }}_versions" title="One version for each student">
  <selection_ordering><selection>
    <selection_number>1</selection_number>
    <selection_extension><points_per_item>{{ points }}</points_per_item></selection_extension>
  </selection></selection_ordering>
  {% for work, path, menus in versions %}
  <item ident="{{ quiz }}_{{ loop.index }}" title="Version {{ loop.index }}">
    <itemmetadata><qtimetadata>
      <qtimetadatafield><fieldlabel>question_type</fieldlabel><fieldentry>multiple_dropdowns_question</fieldentry></qtimetadatafield>
      <qtimetadatafield><fieldlabel>points_possible</fieldlabel><fieldentry>{{ points }}</fieldentry></qtimetadatafield>
    </qtimetadata></itemmetadata>
    <presentation>
      <material><mattext texttype="text/html">{% filter forceescape %}
        {% call(question) parts.quiz(work, path) %}[{{ question }}]{% endcall %}
      {% endfilter %}</mattext></material>
      {% for question, (choices, right) in menus.items() %}
      <response_lid ident="response_{{ question }}">
        <material><mattext>{{ question }}</mattext></material>
        <render_choice>
          {% for choice in choices %}
          <response_label ident="{{ question }}_{{ loop.index0 }}"><material><mattext texttype="text/plain">{{ choice }}</mattext></material></response_label>
          {% endfor %}
        </render_choice>
      </response_lid>
      {% endfor %}
    </presentation>
    <resprocessing>
      <outcomes><decvar maxvalue="100" minvalue="0" varname="SCORE" vartype="Decimal"/></outcomes>
      <respcondition continue="Yes">
        <conditionvar><other/></conditionvar>
        <displayfeedback feedbacktype="Response" linkrefid="general_fb"/>
      </respcondition>
      {% for question, (choices, right) in menus.items() %}
      <respcondition>
        <conditionvar><varequal respident="response_{{ question }}">{{ question }}_{{ right }}</varequal></conditionvar>
        <setvar varname="SCORE" action="Add">{{ "%.2f" | format(100 / points) }}</setvar>
      </respcondition>
      {% endfor %}
    </resprocessing>
    <itemfeedback ident="general_fb"><flow_mat><material>
      <mattext texttype="text/html">{{ parts.feedback(work) | forceescape }}</mattext>
    </material></flow_mat></itemfeedback>
  </item>
  {% endfor %}
</section>
</section>
</assessment>
</questestinterop>
