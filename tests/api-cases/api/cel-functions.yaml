# What Kubernetes' CEL functions return. Each rule fails on purpose, so that its message shows a value or an error.

- name: strings
  why: "The string functions count in characters, and refuse an index out of range."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                ['héllo'.charAt(1)].size() == 0
              messageExpression: |-
                '0: %s'.format([['héllo'.charAt(1)]])
            - rule: |-
                ['abc'.charAt(3)].size() == 0
              messageExpression: |-
                '1: %s'.format([['abc'.charAt(3)]])
            - rule: |-
                ['abc'.charAt(4)].size() == 0
              messageExpression: |-
                '2: %s'.format([['abc'.charAt(4)]])
            - rule: |-
                ['abc'.charAt(-1)].size() == 0
              messageExpression: |-
                '3: %s'.format([['abc'.charAt(-1)]])
            - rule: |-
                ['héllo'.substring(2)].size() == 0
              messageExpression: |-
                '4: %s'.format([['héllo'.substring(2)]])
            - rule: |-
                ['héllo'.substring(1, 3)].size() == 0
              messageExpression: |-
                '5: %s'.format([['héllo'.substring(1, 3)]])
            - rule: |-
                ['abc'.substring(3)].size() == 0
              messageExpression: |-
                '6: %s'.format([['abc'.substring(3)]])
            - rule: |-
                ['abc'.substring(4)].size() == 0
              messageExpression: |-
                '7: %s'.format([['abc'.substring(4)]])
            - rule: |-
                ['abc'.substring(2, 1)].size() == 0
              messageExpression: |-
                '8: %s'.format([['abc'.substring(2, 1)]])
            - rule: |-
                ['abc'.substring(-1, 1)].size() == 0
              messageExpression: |-
                '9: %s'.format([['abc'.substring(-1, 1)]])
            - rule: |-
                ['abc'.substring(1, 4)].size() == 0
              messageExpression: |-
                '10: %s'.format([['abc'.substring(1, 4)]])
            - rule: |-
                [['éabab'.indexOf('ab'), 'éabab'.indexOf('ab', 2), 'a'.indexOf('b'), 'a'.indexOf(''), 'abc'.indexOf('', 2), ''.indexOf('a')]].size() == 0
              messageExpression: |-
                '11: %s'.format([[['éabab'.indexOf('ab'), 'éabab'.indexOf('ab', 2), 'a'.indexOf('b'), 'a'.indexOf(''), 'abc'.indexOf('', 2), ''.indexOf('a')]]])
            - rule: |-
                [['éabab'.lastIndexOf('ab'), 'éabab'.lastIndexOf('ab', 2), 'a'.lastIndexOf('bc'), 'éa'.lastIndexOf(''), 'abc'.lastIndexOf('', 1)]].size() == 0
              messageExpression: |-
                '12: %s'.format([[['éabab'.lastIndexOf('ab'), 'éabab'.lastIndexOf('ab', 2), 'a'.lastIndexOf('bc'), 'éa'.lastIndexOf(''), 'abc'.lastIndexOf('', 1)]]])
            - rule: |-
                [['abc'.indexOf('a', 3), 'abc'.indexOf('a', 9), 'abc'.indexOf('', 9), 'abc'.indexOf('', -1)]].size() == 0
              messageExpression: |-
                '13: %s'.format([[['abc'.indexOf('a', 3), 'abc'.indexOf('a', 9), 'abc'.indexOf('', 9), 'abc'.indexOf('', -1)]]])
            - rule: |-
                [['abc'.lastIndexOf('a', 3), 'abc'.lastIndexOf('a', 9), 'abc'.lastIndexOf('', 9), 'abc'.lastIndexOf('', -1)]].size() == 0
              messageExpression: |-
                '14: %s'.format([[['abc'.lastIndexOf('a', 3), 'abc'.lastIndexOf('a', 9), 'abc'.lastIndexOf('', 9), 'abc'.lastIndexOf('', -1)]]])
            - rule: |-
                ['abc'.indexOf('a', -1)].size() == 0
              messageExpression: |-
                '15: %s'.format([['abc'.indexOf('a', -1)]])
            - rule: |-
                ['abc'.lastIndexOf('a', -1)].size() == 0
              messageExpression: |-
                '16: %s'.format([['abc'.lastIndexOf('a', -1)]])
            - rule: |-
                [['ÉaB'.lowerAscii(), 'éaB'.upperAscii(), ' \t\u00a0a b\n'.trim()]].size() == 0
              messageExpression: |-
                '17: %s'.format([[['ÉaB'.lowerAscii(), 'éaB'.upperAscii(), ' \t\u00a0a b\n'.trim()]]])
            - rule: |-
                [['aaa'.replace('a', 'b'), 'aaa'.replace('a', 'b', 2), 'aaa'.replace('a', 'b', 0), 'aaa'.replace('a', 'b', -1), 'ab'.replace('', '-')]].size() == 0
              messageExpression: |-
                '18: %s'.format([[['aaa'.replace('a', 'b'), 'aaa'.replace('a', 'b', 2), 'aaa'.replace('a', 'b', 0), 'aaa'.replace('a', 'b', -1), 'ab'.replace('', '-')]]])
            - rule: |-
                [['a,b,c'.split(','), 'a,b,c'.split(',', 2), 'a,b'.split(',', 0), 'a,b'.split(',', -1), ''.split(',')]].size() == 0
              messageExpression: |-
                '19: %s'.format([[['a,b,c'.split(','), 'a,b,c'.split(',', 2), 'a,b'.split(',', 0), 'a,b'.split(',', -1), ''.split(',')]]])
            - rule: |-
                [['éab'.split(''), 'éab'.split('', 2), ''.split('')]].size() == 0
              messageExpression: |-
                '20: %s'.format([[['éab'.split(''), 'éab'.split('', 2), ''.split('')]]])
            - rule: |-
                [strings.quote('a"\\\n\t\a\u0001é')].size() == 0
              messageExpression: |-
                '21: %s'.format([[strings.quote('a"\\\n\t\a\u0001é')]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: format
  why: "`format` has a few of printf's clauses, and writes numbers for an English reader."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                ['%s %s %s %s %s %s'.format(['a', 1, 2u, 1.5, true, null])].size() == 0
              messageExpression: |-
                '0: %s'.format([['%s %s %s %s %s %s'.format(['a', 1, 2u, 1.5, true, null])]])
            - rule: |-
                ['%s %s %s'.format([b'a', duration('90s'), timestamp('2001-02-03T04:05:06Z')])].size() == 0
              messageExpression: |-
                '1: %s'.format([['%s %s %s'.format([b'a', duration('90s'), timestamp('2001-02-03T04:05:06Z')])]])
            - rule: |-
                ['%s'.format([[dyn('a'), dyn(1.5), dyn(b'a'), dyn(duration('1s')), dyn(timestamp('2001-02-03T04:05:06Z')), dyn(null)]])].size() == 0
              messageExpression: |-
                '2: %s'.format([['%s'.format([[dyn('a'), dyn(1.5), dyn(b'a'), dyn(duration('1s')), dyn(timestamp('2001-02-03T04:05:06Z')), dyn(null)]])]])
            - rule: |-
                ['%s'.format([{'b': [1], 'a': [2]}])].size() == 0
              messageExpression: |-
                '3: %s'.format([['%s'.format([{'b': [1], 'a': [2]}])]])
            - rule: |-
                ['%d%% %d'.format([-1234, 5u])].size() == 0
              messageExpression: |-
                '4: %s'.format([['%d%% %d'.format([-1234, 5u])]])
            - rule: |-
                ['%f %.2f %.0f %.1f'.format([1.5, 1234567.891, 2.5, -1234.25])].size() == 0
              messageExpression: |-
                '5: %s'.format([['%f %.2f %.0f %.1f'.format([1.5, 1234567.891, 2.5, -1234.25])]])
            - rule: |-
                ['%f %f %f'.format(['NaN', 'Infinity', '-Infinity'])].size() == 0
              messageExpression: |-
                '6: %s'.format([['%f %f %f'.format(['NaN', 'Infinity', '-Infinity'])]])
            - rule: |-
                ['%e %.2e %e %e'.format([1052.032911275, 0.00123, 0.0, -1.0])].size() == 0
              messageExpression: |-
                '7: %s'.format([['%e %.2e %e %e'.format([1052.032911275, 0.00123, 0.0, -1.0])]])
            - rule: |-
                ['%b %b %b %o %x %X %x %x'.format([5, -5, true, 8, -255, 255u, 'hi', b'hi'])].size() == 0
              messageExpression: |-
                '8: %s'.format([['%b %b %b %o %x %X %x %x'.format([5, -5, true, 8, -255, 255u, 'hi', b'hi'])]])
            - rule: |-
                [('%d' + '').format([1.5])].size() == 0
              messageExpression: |-
                '9: %s'.format([[('%d' + '').format([1.5])]])
            - rule: |-
                [('%f' + '').format([1])].size() == 0
              messageExpression: |-
                '10: %s'.format([[('%f' + '').format([1])]])
            - rule: |-
                [('%e' + '').format([1])].size() == 0
              messageExpression: |-
                '11: %s'.format([[('%e' + '').format([1])]])
            - rule: |-
                [('%b' + '').format(['a'])].size() == 0
              messageExpression: |-
                '12: %s'.format([[('%b' + '').format(['a'])]])
            - rule: |-
                [('%o' + '').format(['a'])].size() == 0
              messageExpression: |-
                '13: %s'.format([[('%o' + '').format(['a'])]])
            - rule: |-
                [('%x' + '').format([1.5])].size() == 0
              messageExpression: |-
                '14: %s'.format([[('%x' + '').format([1.5])]])
            - rule: |-
                [('%s' + '').format([ip('::1')])].size() == 0
              messageExpression: |-
                '15: %s'.format([[('%s' + '').format([ip('::1')])]])
            - rule: |-
                [('%s %s' + '').format([1])].size() == 0
              messageExpression: |-
                '16: %s'.format([[('%s %s' + '').format([1])]])
            - rule: |-
                [('%s' + '').format([1, 2])].size() == 0
              messageExpression: |-
                '17: %s'.format([[('%s' + '').format([1, 2])]])
            - rule: |-
                [('%q' + '').format([1])].size() == 0
              messageExpression: |-
                '18: %s'.format([[('%q' + '').format([1])]])
            - rule: |-
                [('a%' + '').format([1])].size() == 0
              messageExpression: |-
                '19: %s'.format([[('a%' + '').format([1])]])
            - rule: |-
                [('%.f' + '').format([1.5])].size() == 0
              messageExpression: |-
                '20: %s'.format([[('%.f' + '').format([1.5])]])
            - rule: |-
                [('%.2' + '').format([1.5])].size() == 0
              messageExpression: |-
                '21: %s'.format([[('%.2' + '').format([1.5])]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: addresses
  why: "An address has one strict form, with no zone and no IPv4 inside IPv6."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                [[isIP('1.2.3.4'), isIP('01.2.3.4'), isIP('::ffff:1.2.3.4'), isIP('::ffff:102:304'), isIP('fe80::1%eth0'), isIP('::1.2.3.4'), isIP('')]].size() == 0
              messageExpression: |-
                '0: %s'.format([[[isIP('1.2.3.4'), isIP('01.2.3.4'), isIP('::ffff:1.2.3.4'), isIP('::ffff:102:304'), isIP('fe80::1%eth0'), isIP('::1.2.3.4'), isIP('')]]])
            - rule: |-
                [[string(ip('2001:DB8:0::1')), string(ip('1.2.3.4')), string(ip('::1.2.3.4'))]].size() == 0
              messageExpression: |-
                '1: %s'.format([[[string(ip('2001:DB8:0::1')), string(ip('1.2.3.4')), string(ip('::1.2.3.4'))]]])
            - rule: |-
                [[ip.isCanonical('2001:db8::1'), ip.isCanonical('2001:DB8::1'), ip.isCanonical('1.2.3.4')]].size() == 0
              messageExpression: |-
                '2: %s'.format([[[ip.isCanonical('2001:db8::1'), ip.isCanonical('2001:DB8::1'), ip.isCanonical('1.2.3.4')]]])
            - rule: |-
                [[ip('1.2.3.4').family(), ip('::1').family()]].size() == 0
              messageExpression: |-
                '3: %s'.format([[[ip('1.2.3.4').family(), ip('::1').family()]]])
            - rule: |-
                [['0.0.0.0', '127.0.0.2', '169.254.0.1', '224.0.0.1', '224.0.1.1', '255.255.255.255', '10.0.0.1'].map(a, [ip(a).isUnspecified(), ip(a).isLoopback(), ip(a).isLinkLocalUnicast(), ip(a).isLinkLocalMulticast(), ip(a).isGlobalUnicast()])].size() == 0
              messageExpression: |-
                '4: %s'.format([[['0.0.0.0', '127.0.0.2', '169.254.0.1', '224.0.0.1', '224.0.1.1', '255.255.255.255', '10.0.0.1'].map(a, [ip(a).isUnspecified(), ip(a).isLoopback(), ip(a).isLinkLocalUnicast(), ip(a).isLinkLocalMulticast(), ip(a).isGlobalUnicast()])]])
            - rule: |-
                [['::', '::1', 'fe80::1', 'ff02::1', 'ff05::1', 'fd00::1'].map(a, [ip(a).isUnspecified(), ip(a).isLoopback(), ip(a).isLinkLocalUnicast(), ip(a).isLinkLocalMulticast(), ip(a).isGlobalUnicast()])].size() == 0
              messageExpression: |-
                '5: %s'.format([[['::', '::1', 'fe80::1', 'ff02::1', 'ff05::1', 'fd00::1'].map(a, [ip(a).isUnspecified(), ip(a).isLoopback(), ip(a).isLinkLocalUnicast(), ip(a).isLinkLocalMulticast(), ip(a).isGlobalUnicast()])]])
            - rule: |-
                [[ip('::1') == ip('0::1'), ip('::1') == ip('::2')]].size() == 0
              messageExpression: |-
                '6: %s'.format([[[ip('::1') == ip('0::1'), ip('::1') == ip('::2')]]])
            - rule: |-
                [ip('nonsense').family()].size() == 0
              messageExpression: |-
                '7: %s'.format([[ip('nonsense').family()]])
            - rule: |-
                [ip('::ffff:1.2.3.4').family()].size() == 0
              messageExpression: |-
                '8: %s'.format([[ip('::ffff:1.2.3.4').family()]])
            - rule: |-
                [ip('fe80::1%eth0').family()].size() == 0
              messageExpression: |-
                '9: %s'.format([[ip('fe80::1%eth0').family()]])
            - rule: |-
                [ip.isCanonical('nonsense')].size() == 0
              messageExpression: |-
                '10: %s'.format([[ip.isCanonical('nonsense')]])
            - rule: |-
                [[isCIDR('1.2.3.4/8'), isCIDR('1.1.1.1/08'), isCIDR('1.1.1.1/33'), isCIDR('1.1.1.1/+8'), isCIDR('::/0'), isCIDR('1.1.1.1'), isCIDR('::ffff:1.2.3.4/120')]].size() == 0
              messageExpression: |-
                '11: %s'.format([[[isCIDR('1.2.3.4/8'), isCIDR('1.1.1.1/08'), isCIDR('1.1.1.1/33'), isCIDR('1.1.1.1/+8'), isCIDR('::/0'), isCIDR('1.1.1.1'), isCIDR('::ffff:1.2.3.4/120')]]])
            - rule: |-
                [[string(cidr('10.1.2.3/8')), string(cidr('10.1.2.3/8').masked()), string(cidr('10.1.2.3/8').ip()), string(cidr('::1/64').prefixLength())]].size() == 0
              messageExpression: |-
                '12: %s'.format([[[string(cidr('10.1.2.3/8')), string(cidr('10.1.2.3/8').masked()), string(cidr('10.1.2.3/8').ip()), string(cidr('::1/64').prefixLength())]]])
            - rule: |-
                [[cidr('10.0.0.1/8').containsIP('10.9.9.9'), cidr('10.0.0.0/8').containsIP(ip('11.0.0.0')), cidr('0.0.0.0/0').containsIP('::1')]].size() == 0
              messageExpression: |-
                '13: %s'.format([[[cidr('10.0.0.1/8').containsIP('10.9.9.9'), cidr('10.0.0.0/8').containsIP(ip('11.0.0.0')), cidr('0.0.0.0/0').containsIP('::1')]]])
            - rule: |-
                [[cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16'), cidr('10.0.0.0/8').containsCIDR(cidr('10.0.0.0/7')), cidr('::/0').containsCIDR('10.0.0.0/8')]].size() == 0
              messageExpression: |-
                '14: %s'.format([[[cidr('10.0.0.0/8').containsCIDR('10.1.0.0/16'), cidr('10.0.0.0/8').containsCIDR(cidr('10.0.0.0/7')), cidr('::/0').containsCIDR('10.0.0.0/8')]]])
            - rule: |-
                [[cidr('10.0.0.1/8') == cidr('10.0.0.0/8'), cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8')]].size() == 0
              messageExpression: |-
                '15: %s'.format([[[cidr('10.0.0.1/8') == cidr('10.0.0.0/8'), cidr('10.0.0.1/8').masked() == cidr('10.0.0.0/8')]]])
            - rule: |-
                [cidr('1.1.1.1').prefixLength()].size() == 0
              messageExpression: |-
                '16: %s'.format([[cidr('1.1.1.1').prefixLength()]])
            - rule: |-
                [cidr('1.1.1.1/33').prefixLength()].size() == 0
              messageExpression: |-
                '17: %s'.format([[cidr('1.1.1.1/33').prefixLength()]])
            - rule: |-
                [cidr('1.1.1.1/08').prefixLength()].size() == 0
              messageExpression: |-
                '18: %s'.format([[cidr('1.1.1.1/08').prefixLength()]])
            - rule: |-
                [cidr('x/8').prefixLength()].size() == 0
              messageExpression: |-
                '19: %s'.format([[cidr('x/8').prefixLength()]])
            - rule: |-
                [cidr('::ffff:1.2.3.4/120').prefixLength()].size() == 0
              messageExpression: |-
                '20: %s'.format([[cidr('::ffff:1.2.3.4/120').prefixLength()]])
            - rule: |-
                [cidr('10.0.0.0/8').containsIP('x')].size() == 0
              messageExpression: |-
                '21: %s'.format([[cidr('10.0.0.0/8').containsIP('x')]])
            - rule: |-
                [cidr('10.0.0.0/8').containsCIDR('x')].size() == 0
              messageExpression: |-
                '22: %s'.format([[cidr('10.0.0.0/8').containsCIDR('x')]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: quantities
  why: "A quantity is an integer only if it is written without a fraction and fits 64 bits."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                [[isQuantity('1Gi'), isQuantity('Gi'), isQuantity('1GB'), isQuantity(''), isQuantity(' 1'), isQuantity('1e3')]].size() == 0
              messageExpression: |-
                '0: %s'.format([[[isQuantity('1Gi'), isQuantity('Gi'), isQuantity('1GB'), isQuantity(''), isQuantity(' 1'), isQuantity('1e3')]]])
            - rule: |-
                [['1', '1k', '1Gi', '500m', '1000m', '1.0', '1.5k', '1.5Gi', '1e18', '1e19', '9Ei', '1Ei', '1Ti', '0'].map(q, quantity(q).isInteger())].size() == 0
              messageExpression: |-
                '1: %s'.format([[['1', '1k', '1Gi', '500m', '1000m', '1.0', '1.5k', '1.5Gi', '1e18', '1e19', '9Ei', '1Ei', '1Ti', '0'].map(q, quantity(q).isInteger())]])
            - rule: |-
                [[quantity('2Ki').asInteger(), quantity('-3M').asInteger(), quantity('1k').add(1).asInteger(), quantity('1k').sub(quantity('1Ki')).asInteger()]].size() == 0
              messageExpression: |-
                '2: %s'.format([[[quantity('2Ki').asInteger(), quantity('-3M').asInteger(), quantity('1k').add(1).asInteger(), quantity('1k').sub(quantity('1Ki')).asInteger()]]])
            - rule: |-
                [[quantity('500m').add(quantity('500m')).isInteger(), quantity('500m').add(quantity('500m')) == quantity('1')]].size() == 0
              messageExpression: |-
                '3: %s'.format([[[quantity('500m').add(quantity('500m')).isInteger(), quantity('500m').add(quantity('500m')) == quantity('1')]]])
            - rule: |-
                [quantity('500m').asInteger()].size() == 0
              messageExpression: |-
                '4: %s'.format([[quantity('500m').asInteger()]])
            - rule: |-
                [[quantity('1500m').asApproximateFloat(), quantity('1Ki').asApproximateFloat()]].size() == 0
              messageExpression: |-
                '5: %s'.format([[[quantity('1500m').asApproximateFloat(), quantity('1Ki').asApproximateFloat()]]])
            - rule: |-
                [[sign(quantity('-1m')), sign(quantity('0')), sign(quantity('1')), quantity('1Ki').compareTo(quantity('1k')), quantity('1').compareTo(quantity('1000m'))]].size() == 0
              messageExpression: |-
                '6: %s'.format([[[sign(quantity('-1m')), sign(quantity('0')), sign(quantity('1')), quantity('1Ki').compareTo(quantity('1k')), quantity('1').compareTo(quantity('1000m'))]]])
            - rule: |-
                [[quantity('1Gi').isGreaterThan(quantity('1G')), quantity('1Gi').isLessThan(quantity('1024Mi')), quantity('1Gi') == quantity('1024Mi')]].size() == 0
              messageExpression: |-
                '7: %s'.format([[[quantity('1Gi').isGreaterThan(quantity('1G')), quantity('1Gi').isLessThan(quantity('1024Mi')), quantity('1Gi') == quantity('1024Mi')]]])
            - rule: |-
                [quantity('1GB').isInteger()].size() == 0
              messageExpression: |-
                '8: %s'.format([[quantity('1GB').isInteger()]])
            - rule: |-
                [quantity(' 1').isInteger()].size() == 0
              messageExpression: |-
                '9: %s'.format([[quantity(' 1').isInteger()]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: versions
  why: "A semantic version is strict unless it is normalized first."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                [['1.2.3', 'v1.2.3', '1.2', '01.2.3', '1.2.3-rc.1+b', '1.2.3-01', '1.2.3-', '1.2.3+', '1.2.3+01', '1.2.3.4', ''].map(v, isSemver(v))].size() == 0
              messageExpression: |-
                '0: %s'.format([[['1.2.3', 'v1.2.3', '1.2', '01.2.3', '1.2.3-rc.1+b', '1.2.3-01', '1.2.3-', '1.2.3+', '1.2.3+01', '1.2.3.4', ''].map(v, isSemver(v))]])
            - rule: |-
                [['v1.2.3', '1.2', '1', '01.02.03', ' 1.2.3 ', '1.2-rc', '1.2.0-rc', '1.2.00-rc', '', 'v', '1..', 'x'].map(v, isSemver(v, true))].size() == 0
              messageExpression: |-
                '1: %s'.format([[['v1.2.3', '1.2', '1', '01.02.03', ' 1.2.3 ', '1.2-rc', '1.2.0-rc', '1.2.00-rc', '', 'v', '1..', 'x'].map(v, isSemver(v, true))]])
            - rule: |-
                [[semver('1.2.3-a').major(), semver('1.2.3').minor(), semver('1.2.3').patch(), semver('v01.2', true).patch()]].size() == 0
              messageExpression: |-
                '2: %s'.format([[[semver('1.2.3-a').major(), semver('1.2.3').minor(), semver('1.2.3').patch(), semver('v01.2', true).patch()]]])
            - rule: |-
                [['1.0.0-1', '1.0.0-a', '1.0.0-a.2', '1.0.0-a.10', '1.0.0-a.b', '1.0.0', '1.0.0+b'].map(v, semver(v).compareTo(semver('1.0.0-a.10')))].size() == 0
              messageExpression: |-
                '3: %s'.format([[['1.0.0-1', '1.0.0-a', '1.0.0-a.2', '1.0.0-a.10', '1.0.0-a.b', '1.0.0', '1.0.0+b'].map(v, semver(v).compareTo(semver('1.0.0-a.10')))]])
            - rule: |-
                [[semver('1.10.0').isGreaterThan(semver('1.9.0')), semver('1.0.0').isLessThan(semver('1.0.0+b')), semver('1.0.0+a') == semver('1.0.0+b')]].size() == 0
              messageExpression: |-
                '4: %s'.format([[[semver('1.10.0').isGreaterThan(semver('1.9.0')), semver('1.0.0').isLessThan(semver('1.0.0+b')), semver('1.0.0+a') == semver('1.0.0+b')]]])
            - rule: |-
                [semver('').major()].size() == 0
              messageExpression: |-
                '5: %s'.format([[semver('').major()]])
            - rule: |-
                [semver('1.2').major()].size() == 0
              messageExpression: |-
                '6: %s'.format([[semver('1.2').major()]])
            - rule: |-
                [semver('v1.2.3').major()].size() == 0
              messageExpression: |-
                '7: %s'.format([[semver('v1.2.3').major()]])
            - rule: |-
                [semver('1.02.3').major()].size() == 0
              messageExpression: |-
                '8: %s'.format([[semver('1.02.3').major()]])
            - rule: |-
                [semver('1.2.3-01').major()].size() == 0
              messageExpression: |-
                '9: %s'.format([[semver('1.2.3-01').major()]])
            - rule: |-
                [semver('1.2.3-a_b').major()].size() == 0
              messageExpression: |-
                '10: %s'.format([[semver('1.2.3-a_b').major()]])
            - rule: |-
                [semver('1.2.3-').major()].size() == 0
              messageExpression: |-
                '11: %s'.format([[semver('1.2.3-').major()]])
            - rule: |-
                [semver('1.2.3+').major()].size() == 0
              messageExpression: |-
                '12: %s'.format([[semver('1.2.3+').major()]])
            - rule: |-
                [semver('1.2.3+a_b').major()].size() == 0
              messageExpression: |-
                '13: %s'.format([[semver('1.2.3+a_b').major()]])
            - rule: |-
                [semver('1..3').major()].size() == 0
              messageExpression: |-
                '14: %s'.format([[semver('1..3').major()]])
            - rule: |-
                [semver('1.2-rc', true).major()].size() == 0
              messageExpression: |-
                '15: %s'.format([[semver('1.2-rc', true).major()]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}

- name: named-formats
  why: "A named format gives the complaints of Kubernetes' own validation."
  steps:
    - quiet: true
      crd:
        schema:
          type: object
          x-kubernetes-validations:
            - rule: |-
                [[format.named('dns1123Label').hasValue(), format.named('nonsense').hasValue(), format.named('uuid').value() == format.uuid()]].size() == 0
              messageExpression: |-
                '0: %s'.format([[[format.named('dns1123Label').hasValue(), format.named('nonsense').hasValue(), format.named('uuid').value() == format.uuid()]]])
            - rule: |-
                [[format.dns1123Label().validate('a').hasValue(), format.dns1123LabelPrefix().validate('a-').hasValue(), format.dns1123SubdomainPrefix().validate('a.b-').hasValue(), format.dns1035LabelPrefix().validate('a-').hasValue()]].size() == 0
              messageExpression: |-
                '1: %s'.format([[[format.dns1123Label().validate('a').hasValue(), format.dns1123LabelPrefix().validate('a-').hasValue(), format.dns1123SubdomainPrefix().validate('a.b-').hasValue(), format.dns1035LabelPrefix().validate('a-').hasValue()]]])
            - rule: |-
                [[format.uri().validate('/a').hasValue(), format.uuid().validate('123e4567-e89b-12d3-a456-426614174000').hasValue(), format.byte().validate('YQ==').hasValue(), format.date().validate('2001-02-03').hasValue(), format.datetime().validate('2001-02-03T04:05:06Z').hasValue()]].size() == 0
              messageExpression: |-
                '2: %s'.format([[[format.uri().validate('/a').hasValue(), format.uuid().validate('123e4567-e89b-12d3-a456-426614174000').hasValue(), format.byte().validate('YQ==').hasValue(), format.date().validate('2001-02-03').hasValue(), format.datetime().validate('2001-02-03T04:05:06Z').hasValue()]]])
            - rule: |-
                [format.dns1123Label().validate('a.b').value()].size() == 0
              messageExpression: |-
                '3: %s'.format([[format.dns1123Label().validate('a.b').value()]])
            - rule: |-
                [format.dns1123Subdomain().validate('A').value()].size() == 0
              messageExpression: |-
                '4: %s'.format([[format.dns1123Subdomain().validate('A').value()]])
            - rule: |-
                [format.dns1035Label().validate('1').value()].size() == 0
              messageExpression: |-
                '5: %s'.format([[format.dns1035Label().validate('1').value()]])
            - rule: |-
                [format.dns1035LabelPrefix().validate('1-').value()].size() == 0
              messageExpression: |-
                '6: %s'.format([[format.dns1035LabelPrefix().validate('1-').value()]])
            - rule: |-
                [format.qualifiedName().validate('/a').value()].size() == 0
              messageExpression: |-
                '7: %s'.format([[format.qualifiedName().validate('/a').value()]])
            - rule: |-
                [format.labelValue().validate('-').value()].size() == 0
              messageExpression: |-
                '8: %s'.format([[format.labelValue().validate('-').value()]])
            - rule: |-
                [format.uri().validate('a').value()].size() == 0
              messageExpression: |-
                '9: %s'.format([[format.uri().validate('a').value()]])
            - rule: |-
                [format.uuid().validate('a').value()].size() == 0
              messageExpression: |-
                '10: %s'.format([[format.uuid().validate('a').value()]])
            - rule: |-
                [format.byte().validate('a').value()].size() == 0
              messageExpression: |-
                '11: %s'.format([[format.byte().validate('a').value()]])
            - rule: |-
                [format.date().validate('a').value()].size() == 0
              messageExpression: |-
                '12: %s'.format([[format.date().validate('a').value()]])
            - rule: |-
                [format.datetime().validate('a').value()].size() == 0
              messageExpression: |-
                '13: %s'.format([[format.datetime().validate('a').value()]])
    - {post: "/apis/$group/v1/namespaces/$ns/widgets", body: {apiVersion: $group/v1, kind: Widget, metadata: {name: a}}}
