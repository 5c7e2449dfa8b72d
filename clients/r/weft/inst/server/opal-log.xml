<!--
  Goes inside the <encoder> of the appender "datashield", in Opal's conf/logback.xml.
  Of each request to weft, the log then keeps the start, which names the session and the turn.
-->
<jsonGeneratorDecorator class="net.logstash.logback.mask.MaskingJsonGeneratorDecorator">
  <valueMask>
    <value>(weft_step_ds\("[A-Za-z0-9_.+;:,$-]{160})[A-Za-z0-9_.+;:,$-]+</value>
    <mask>$1...</mask>
  </valueMask>
</jsonGeneratorDecorator>
